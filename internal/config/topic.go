package config

import (
	"regexp"
	"slices"
	"strings"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// StartTime returns where a topic or a stream is first read: event.MinTime for its start,
// event.MaxTime for its end, or the time of the first record to read.
func StartTime(s *Source) (event.Time, error) {
	switch s.Start {
	case "", "earliest":
		return event.MinTime, nil
	case "latest":
		return event.MaxTime, nil
	}
	times := eventtime.ParserIn(SourceZones(s).Local)
	if text := []byte(s.Start); event.IsNumber(text) {
		return times.Parse(text)
	}
	return times.Parse(event.AppendString(nil, s.Start))
}

// Framed reports whether an output's records carry a Schema Registry's framing.
func Framed(out *Output) bool {
	return needsRegistry(out.Format) || out.Schema != "" || out.Subject != ""
}

// IsSchemaText reports whether an output's schema is the schema itself and not a path.
func IsSchemaText(schema string) bool {
	return strings.ContainsAny(schema, "{\n") || strings.HasPrefix(schema, `"`)
}

func needsRegistry(format string) bool { return format == "avro" || format == "protobuf" }

func (c *checker) topic(path, name string) {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		c.reportf(path, "%q is not a topic's name, which has up to 249 letters, digits, dots, dashes and underscores", name)
	} else {
		c.needCluster(path)
	}
}

func (c *checker) needCluster(path string) {
	if c.p.Kafka == nil && !c.isFaulty("kafka") {
		c.reportf(path, "a topic needs its cluster; add kafka: {brokers: HOST:PORT} at the top level")
		c.faulty["kafka"] = true
	}
}

func (c *checker) needRegistry(path, what string) {
	if c.p.Kafka != nil && c.p.Kafka.Registry == nil && !c.isFaulty("kafka.registry") {
		c.reportf(path, "%s needs a Schema Registry; set registry: {url: ...} inside kafka", what)
	}
}

func (c *checker) topicSource(at string, s *Source) {
	c.topicSet(at, s)
	c.refuse(at, s, "does not apply to a topic, which is always followed", "follow")
	c.refuse(at, s, "does not apply to a topic", append([]string{"encoding"}, csvSettings...)...)
	switch s.Format {
	case "", "jsonl", "json", "text":
	case "avro", "protobuf":
		c.needRegistry(at+".format", s.Format)
	default:
		c.reportf(at+".format", "a topic's records are json, text, avro or protobuf, not %s", s.Format)
	}
	c.keyFormat(at, s.KeyFormat)
	c.start(at, s)
}

func (c *checker) start(at string, s *Source) {
	if _, err := StartTime(s); err != nil && !c.isFaulty(at+".zone") {
		c.reportf(at+".start", "start must be earliest, latest or a time such as 2024-05-01T00:00:00Z, not %q", s.Start)
	}
}

func (c *checker) topicOutput(at string, out *Output) {
	c.topic(at+".topic", out.Topic)
	c.refuse(at, out, "applies only to CSV files; shape events with remove", "columns")
	switch out.Format {
	case "", "json":
		out.Format = "jsonl"
	case "csv", "tsv", "parquet":
		c.reportf(at+".format", "a topic's records are json, avro or protobuf, not %s", out.Format)
	}
	if Framed(out) {
		c.needRegistry(at+".topic", "a schema")
	}
	c.outputRecords(at, out)
	for reader, s := range Sources(c.p) {
		if slices.Contains(TopicNames(s), out.Topic) {
			c.reportf(at+".topic", "output %q would write topic %s, which %s reads; choose another topic", out.Name, out.Topic, reader)
		}
	}
}

// shardedJoin checks that a join finds its row in the task that its key leads to.
func (c *checker) shardedJoin(at string, j *Join, t *Table) {
	why := "does not apply to a sharded table, which allows only exact joins on its key"
	c.refuse(at, j, why, "or", "each")
	if strings.Join(j.Column, ",") != strings.Join(t.Key, ",") {
		c.refuse(at, j, why, "column")
	}
	if j.Match != "exact" {
		c.reportf(at+".match", "match: %s %s", j.Match, why)
	}
}
