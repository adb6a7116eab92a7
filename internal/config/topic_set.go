package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ReadsTopics reports whether a source is one topic, a list of them, or a pattern.
func ReadsTopics(s *Source) bool { return s.Topic != "" || s.TopicPattern != "" }

// TopicNames returns the topics that a source names, each once. No name has a comma.
func TopicNames(s *Source) (names []string) {
	if s.Topic == "" {
		return nil
	}
	for name := range strings.SplitSeq(s.Topic, ",") {
		name = strings.TrimSpace(name)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// TopicPattern returns what the whole name of a source's topics must match, or nil
// if it has no valid pattern.
func TopicPattern(s *Source) *regexp.Regexp {
	if s.TopicPattern == "" {
		return nil
	}
	pattern, _ := regexp.Compile("^(?:" + s.TopicPattern + ")$") // the checker reports it
	return pattern
}

// Selects reports whether a source names a topic, or has a pattern that matches it.
func Selects(s *Source, topic string) bool {
	pattern := TopicPattern(s)
	return slices.Contains(TopicNames(s), topic) || pattern != nil && pattern.MatchString(topic)
}

// TrialTopic returns the topic that an event which is only tried out comes from: the
// first that the source names, or "" for a pattern.
func TrialTopic(s *Source) string { return append(TopicNames(s), "")[0] }

// OneTopic returns a source that reads one topic in the way that s reads its own.
func OneTopic(s Source, name string) Source {
	s.Topic, s.TopicPattern = name, ""
	return s
}

// commaList reads one text or a list of them into a string, with commas between.
func (d *decoder) commaList(n *yaml.Node, path string, into reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		text, _ := d.scalar(n, path)
		into.SetString(text)
		return
	}
	if len(n.Content) == 0 {
		d.reject(n, path, "%s is an empty list; name at least one", leaf(path))
	}
	var texts []string
	d.texts(n, path, reflect.ValueOf(&texts).Elem())
	into.SetString(strings.Join(texts, ","))
}

// topicSet checks which topics a source reads.
func (c *checker) topicSet(at string, s *Source) {
	for _, name := range TopicNames(s) {
		if strings.ContainsAny(name, `*+|\[^`) {
			c.reportf(at+".topic", "%q is not a topic's name; for a pattern, write topic_pattern", name)
		} else {
			c.topic(at+".topic", name)
		}
	}
	if IsTable(s) {
		c.tableTopic(at, s)
		return
	}
	if s.TopicPattern == "" {
		return
	}
	c.needCluster(at + ".topic_pattern")
	if _, err := regexp.Compile(s.TopicPattern); err != nil {
		c.reportf(at+".topic_pattern", "topic_pattern is no RE2 pattern: %v", err)
	} else if TopicPattern(s) == nil {
		c.reportf(at+".topic_pattern", `topic_pattern has a \Q without its \E`)
	}
}

// tableTopic refuses a table of several topics.
func (c *checker) tableTopic(at string, s *Source) {
	const why = "a table reads one topic, since changes to a key in several have no order, and a delete or a truncate in one would take the others' rows; " +
		"make a table of each, or copy them into one topic"
	names := TopicNames(s)
	switch {
	case s.TopicPattern != "":
		c.reportf(at+".topic_pattern", why)
		c.faulty[at+".topic"] = true // so that no key is asked for
	case len(names) > 1:
		c.reportf(at+".topic", why)
	default:
		s.Topic = names[0]
	}
}
