//go:build services

package process_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit"
)

func TestTheKafkaRunnerEqualsTheModelsThroughAKill(t *testing.T) {
	for _, s := range append(slices.Clip(unordered[1:]), informing) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			kafka, group, topics := testkit.RealKafka(t), testkit.UniqueName("keyed"), map[string]string{}
			t.Cleanup(func() {
				ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
				defer cancel()
				all, err := kafka.Admin.ListTopics(ctx)
				kafka.Must(err)
				_, err = kafka.Admin.DeleteTopics(ctx, slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, group) })...)
				kafka.Must(err)
			})
			runWithKills(t, s, t.TempDir(), 1, stage{
				top: fmt.Sprintf("kafka: {brokers: %q, group: %s, session_timeout: 10s}\n", strings.Join(kafka.Brokers, ","), group),
				place: func(name string) string {
					topics[name] = kafka.Topic(name, partitions, "retention.ms=-1")
					return "topic: " + topics[name] + ","
				},
				write: func(input string, partition int, text string) {
					kafka.Produce(topics[input], testkit.Record(int32(partition), "", text))
				},
				read: func(atLeast int) (events []string) {
					for _, record := range kafka.Committed(topics["out"], atLeast) {
						events = append(events, string(record.Value))
					}
					return events
				},
			})
		})
	}
}
