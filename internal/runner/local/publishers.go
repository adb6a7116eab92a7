package local

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/runner/journal"
	"example.com/garnish/internal/task"
)

// JournalPublisher is the Publisher of a durable run.
type JournalPublisher struct{ Journal *journal.Journal }

// Publish implements Publisher.
func (p JournalPublisher) Publish(ctx context.Context, topic string, owed task.Output) error {
	records := make([]kgo.Record, 0, owed.Events)
	for record := range kafka.Records(topic, owed.Data) {
		records = append(records, *record)
	}
	return p.Journal.Produce(ctx, records)
}

// Commit implements Publisher. The group's offsets are left to an OffsetReporter,
// because nothing may fail for their sake.
func (p JournalPublisher) Commit(ctx context.Context) error { return p.Journal.Commit(ctx, nil) }

// PlainPublisher is the Publisher of a run that cannot be resumed. It needs no
// transaction and no internal topic: the client writes each record once, in
// order, and waits out outages.
type PlainPublisher struct {
	client   *kgo.Client
	promise  func(*kgo.Record, error)
	promised sync.WaitGroup
	failure  atomic.Pointer[error] // of the first record that was not written
}

// NewPlainPublisher takes a client that produces, which the caller closes.
func NewPlainPublisher(client *kgo.Client) *PlainPublisher {
	p := &PlainPublisher{client: client}
	p.promise = func(record *kgo.Record, err error) {
		if err != nil && p.failure.Load() == nil {
			p.failure.CompareAndSwap(nil, new(fmt.Errorf("topic %s did not take a record of %d bytes with the key %.64q: %w",
				record.Topic, len(record.Key)+len(record.Value), record.Key, kafka.Classify(err))))
		}
		p.promised.Done()
	}
	return p
}

// Publish implements Publisher.
func (p *PlainPublisher) Publish(ctx context.Context, topic string, owed task.Output) error {
	for record := range kafka.Records(topic, owed.Data) {
		p.promised.Add(1)
		p.client.Produce(ctx, record, p.promise)
	}
	return p.failed()
}

// Commit implements Publisher.
func (p *PlainPublisher) Commit(ctx context.Context) error {
	if err := p.client.Flush(ctx); err != nil {
		return err
	}
	p.promised.Wait() // Flush does not wait for records that were refused outright
	return p.failed()
}

func (p *PlainPublisher) failed() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
