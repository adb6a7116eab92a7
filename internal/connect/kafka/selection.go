package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/config"
)

// ErrNoMatch says that a topic_pattern finds nothing to read.
var ErrNoMatch = errors.New("no topic that this user may describe matches topic_pattern, which must match a whole name")

// Selection is the topics that a source reads: those that it names, or those that
// match its pattern.
type Selection struct {
	names    []string
	pattern  *regexp.Regexp
	reserved Reserved
}

// Reserved reports whether a pattern must leave a topic out, given which others exist.
type Reserved func(topic string, exists func(topic string) bool) bool

// NewSelection takes settings that have been checked. A pattern leaves out the
// topics that are reserved, and the cluster's own.
func NewSelection(src *config.Source, reserved Reserved) Selection {
	return Selection{names: config.TopicNames(src), pattern: config.TopicPattern(src), reserved: reserved}
}

// IsPattern reports whether topics may join and leave the selection.
func (s Selection) IsPattern() bool { return s.pattern != nil }

// IsSingle reports whether the selection is one topic, for good.
func (s Selection) IsSingle() bool { return len(s.names) == 1 }

// Has reports whether a topic of this name may be read.
func (s Selection) Has(topic string) bool { return s.hasAmong(topic, nil) }

func (s Selection) hasAmong(topic string, all map[string]bool) bool {
	if s.pattern == nil {
		return slices.Contains(s.names, topic)
	}
	return s.pattern.MatchString(topic) && !isClusterTopic(topic) && !s.reserved(topic, func(other string) bool { return all[other] })
}

// isClusterTopic goes by names, since brokers flag only a few such topics as internal.
func isClusterTopic(topic string) bool {
	return strings.HasPrefix(topic, "__") || strings.HasPrefix(topic, "_confluent") || topic == "_schemas"
}

// Select returns the topics of a selection as they stand. Those that it names must
// exist, and come in its order. Those that match come in order of name.
func (c *Cluster) Select(ctx context.Context, s Selection) ([]Metadata, error) {
	if s.IsPattern() {
		return c.match(ctx, s)
	}
	topics := make([]Metadata, len(s.names))
	for i, name := range s.names {
		var err error
		topics[i], err = c.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	return topics, nil
}

func (c *Cluster) match(ctx context.Context, s Selection) (topics []Metadata, err error) {
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.Client) // which asks for all
	if err != nil {
		return nil, fmt.Errorf("listing the topics at %s: %w", c.address(), Classify(err))
	}
	all := map[string]bool{}
	for _, t := range response.Topics {
		if t.Topic != nil {
			all[*t.Topic] = true
		}
	}
	for i := range response.Topics {
		t := &response.Topics[i]
		ready := t.ErrorCode == 0 && t.Topic != nil && len(t.Partitions) > 0
		if ready && !t.IsInternal && s.hasAmong(*t.Topic, all) {
			topics = append(topics, metadataOf(*t.Topic, t))
		}
	}
	slices.SortFunc(topics, func(a, b Metadata) int { return cmp.Compare(a.Name, b.Name) })
	return topics, nil
}
