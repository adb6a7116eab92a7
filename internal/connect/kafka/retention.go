package kafka

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/connector"
)

// A broker deletes by the timestamps of records, and not by when they arrived. So
// one that is older than its topic keeps is written with the present time, and its
// own goes in this header, in Unix milliseconds. Readers take it from there again.
const timestampHeader = "garnish_timestamp"

const (
	// restampBytes is the most that the header adds to a record.
	restampBytes = len(timestampHeader) + len("9223372036854") + 2
	// defaultRetention is Kafka's own retention.ms.
	defaultRetention = 7 * 24 * time.Hour
)

// NoMaxAge is the MaxAge of a topic that keeps records of any age.
const NoMaxAge time.Duration = 0

// MaxAge returns how old a timestamp may be before a topic deletes or refuses its
// record. Kafka's defaults are assumed if this user may not ask.
func (c *Cluster) MaxAge(ctx context.Context, topic string) (time.Duration, error) {
	configs, err := c.Admin.DescribeTopicConfigs(ctx, topic)
	if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied {
		return 0, c.failure(topic, err)
	}
	settings := map[string]string{}
	for _, resource := range configs {
		if kerr.IsRetriable(resource.Err) { // this broker has yet to hear of the topic
			return 0, c.failure(topic, &connector.OutageError{Err: resource.Err})
		}
		for _, config := range resource.Configs {
			settings[config.Key] = config.MaybeValue()
		}
	}
	return maxAge(settings), nil
}

func maxAge(settings map[string]string) time.Duration {
	const unlimited = math.MaxInt64 / int64(time.Millisecond)
	millis := func(name string, fallback int64) int64 {
		value, err := strconv.ParseInt(settings[name], 10, 64)
		switch {
		case err != nil:
			return fallback
		case value < 0:
			return unlimited
		}
		return max(value, 1)
	}
	age := millis("message.timestamp.before.max.ms", unlimited)
	if policy := settings["cleanup.policy"]; policy == "" || strings.Contains(policy, "delete") {
		age = min(age, millis("retention.ms", defaultRetention.Milliseconds()))
	}
	if age >= unlimited {
		return NoMaxAge
	}
	return time.Duration(age) * time.Millisecond
}

// restamp gives a record the present time. A header that it has already holds its own.
func (p *recordBuffer) restamp(record *kgo.Record, now time.Time) {
	if !slices.ContainsFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == timestampHeader }) {
		digits := len(p.stamps)
		first := len(p.headers) - len(record.Headers) // its headers are the last so far
		p.stamps = strconv.AppendInt(p.stamps, record.Timestamp.UnixMilli(), 10)
		p.headers = append(p.headers, kgo.RecordHeader{Key: timestampHeader, Value: slices.Clip(p.stamps[digits:])})
		record.Headers = slices.Clip(p.headers[first:])
	}
	record.Timestamp = now
}

// timestampOf returns the time that a record had before any restamp, in Unix milliseconds.
func timestampOf(record *kgo.Record) int64 {
	for _, header := range record.Headers {
		if header.Key != timestampHeader {
			continue
		}
		if millis, err := strconv.ParseInt(string(header.Value), 10, 64); err == nil {
			return millis
		}
	}
	return record.Timestamp.UnixMilli()
}
