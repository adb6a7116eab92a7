//go:build services

package scenario_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/app/scenario"
	"example.com/garnish/internal/testkit"
)

func TestKafkaRunner(t *testing.T) {
	scenario.Run(t, func(t *testing.T) scenario.Backend {
		b := &topics{
			Kafka: testkit.RealKafka(t), t: t, group: testkit.UniqueName("script"),
			names: map[string]string{}, outputs: map[string]*output{},
		}
		t.Cleanup(func() {
			ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
			defer cancel()
			_, err := b.Admin.DeleteTopics(ctx, b.group+"-changelog", b.group+"-ledger")
			b.Must(err)
		})
		return b
	})
}

// topics is a topic for each name. It has one partition, since scripts rely on order.
type topics struct {
	*testkit.Kafka
	t       *testing.T
	group   string
	names   map[string]string
	outputs map[string]*output
}

// output is a topic as far as it has been read committed.
type output struct {
	consumer *kgo.Client
	next     int64
	records  []string
}

func (b *topics) Pipeline() scenario.Settings {
	return scenario.Settings{"runner": "kafka", "kafka": scenario.Settings{"brokers": b.Brokers, "group": b.group, "session_timeout": "10s"}}
}

func (b *topics) Input(name string) scenario.Settings {
	b.names[name] = b.Topic(name, 1, "retention.ms=-1") // some records are stamped long ago
	return scenario.Settings{"topic": b.names[name]}
}

func (b *topics) Table(table scenario.Table) scenario.Settings { return b.Input(table.Name) }

func (b *topics) Output(name string) scenario.Settings {
	settings := b.Input(name)
	b.outputs[name] = &output{consumer: b.Client(
		kgo.ConsumeTopics(b.names[name]), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
	)}
	return settings
}

func (b *topics) Event(input, record string) error {
	b.Produce(b.names[input], testkit.Record(0, "", record))
	return nil
}

func (b *topics) Row(table scenario.Table, record string) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(record), &fields) // a bad row has no key
	b.Produce(b.names[table.Name], testkit.Record(0, strings.Trim(string(fields[table.Key]), `"`), record))
	return nil
}

func (b *topics) Delete(table scenario.Table, key, at string) (err error) {
	tombstone := testkit.Record(0, strings.Trim(key, `"`), "")
	if at != "" {
		if tombstone.Timestamp, err = time.Parse(time.RFC3339, at); err != nil {
			return err
		}
	}
	b.Produce(b.names[table.Name], tombstone)
	return nil
}

// Read waits for open transactions, since a commit's marker may follow the exit
// of the process that made it.
func (b *topics) Read(name string) ([]string, error) {
	ctx, cancel := context.WithTimeout(b.t.Context(), testkit.Patience)
	defer cancel()
	o, topic := b.outputs[name], b.names[name]
	ends, err := b.Admin.ListEndOffsets(ctx, topic)
	if err == nil {
		err = ends.Error()
	}
	if err != nil {
		return nil, err
	}
	for end := ends[topic][0].Offset; o.next < end; {
		fetches := o.consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("output %s, at offset %d of %d: %w", name, o.next, end, err)
		}
		for record := range fetches.RecordsAll() {
			if o.next = record.Offset + 1; !record.Attrs.IsControl() {
				o.records = append(o.records, string(record.Value))
			}
		}
	}
	return o.records, nil
}
