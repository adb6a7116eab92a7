package garnishtest

import (
	"maps"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
)

// Message is an event or a row with what a topic would add to it.
type Message struct {
	Key     string    // "" for none
	Value   string    // "" for a tombstone
	Time    time.Time // by default, the wall clock's
	Headers map[string]string
}

// PutMessages is [Tester.Put] for rows whose message keys or times matter.
func (t *Tester) PutMessages(table string, rows ...Message) {
	t.t.Helper()
	t.must(t.box.Put(table, messageRecords(rows, 0)...))
}

// SendMessages writes events to one partition of an input, counted from 0. Unless
// the input is a topic, they can have only values.
func (t *Tester) SendMessages(input string, partition int, events ...Message) {
	t.t.Helper()
	if partition < 0 {
		t.t.Fatalf("input %s has no partition %d", input, partition)
	}
	t.must(t.box.Start())
	t.must(t.box.Send(input, messageRecords(events, partition+1)...))
}

func messageRecords(messages []Message, partition int) []sandbox.Record {
	all := make([]sandbox.Record, len(messages))
	for i, m := range messages {
		record := &all[i]
		record.Partition = partition
		if m.Value != "" {
			record.JSON = []byte(m.Value)
		}
		if m.Key != "" {
			record.Message.Key = []byte(m.Key)
		}
		if !m.Time.IsZero() {
			record.Message.Timestamp = event.TimeOf(m.Time)
		}
		for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
			record.Message.Headers = append(record.Message.Headers, event.Header{Name: name, Value: []byte(m.Headers[name])})
		}
	}
	return all
}
