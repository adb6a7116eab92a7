package config

import "regexp"

var kinesisStream = regexp.MustCompile(`^(?:arn:[\w-]+:kinesis:([\w-]+):\d+:stream/)?[\w.-]{1,128}$`)

// HasArrivalTimes reports whether the service gives each record of a source a time,
// which is its event's unless time names another.
func HasArrivalTimes(s *Source) bool { return ReadsTopics(s) || s.Kinesis != nil }

func (c *checker) kinesisSource(at string, s *Source) {
	if IsTable(s) {
		c.reportf(at+".kinesis", "a Kinesis stream can be an input, but not a table: its records expire, so it does not hold every row")
	}
	parts := kinesisStream.FindStringSubmatch(s.Kinesis.Stream)
	switch {
	case parts == nil:
		c.reportf(at+".kinesis.stream", "stream must be a name of letters, digits, _, - and ., or a stream's ARN")
	case parts[1] != "" && s.Kinesis.Region != "" && parts[1] != s.Kinesis.Region:
		c.reportf(at+".kinesis.region", "the stream's ARN says that it is in %s; remove region", parts[1])
	}
	c.endpoint(at+".kinesis.endpoint", s.Kinesis.Endpoint)
	c.refuse(at, s, "does not apply to a Kinesis stream, whose records are JSON", append([]string{"encoding"}, csvSettings...)...)
	if s.Format != "" && s.Format != "json" && s.Format != "jsonl" && !needsRegistry(s.Format) {
		c.reportf(at+".format", "a Kinesis stream's records are json, not %s", s.Format)
	}
	c.start(at, s)
	s.Follow = true
}
