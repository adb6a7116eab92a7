package local

import (
	"context"

	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/task"
)

// JournalPublisher is the Publisher of a durable run.
type JournalPublisher struct{ Journal *journal.Journal }

// Publish implements Publisher.
func (p JournalPublisher) Publish(ctx context.Context, topic string, events task.Output) error {
	records, release := kafka.Records(topic, events.Data)
	return p.Journal.Produce(ctx, records, release)
}

// Commit implements Publisher. The group's offsets are left to an OffsetReporter,
// because nothing may fail for their sake.
func (p JournalPublisher) Commit(ctx context.Context) error { return p.Journal.Commit(ctx, nil) }

// PlainPublisher is the Publisher of a run that cannot be resumed. It needs no
// transaction and no internal topic: the client writes each record once, in
// order, and waits out outages.
type PlainPublisher struct{ Sender *journal.Sender }

// Publish implements Publisher.
func (p PlainPublisher) Publish(ctx context.Context, topic string, events task.Output) error {
	records, release := kafka.Records(topic, events.Data)
	return p.Sender.Send(ctx, records, release)
}

// Commit implements Publisher.
func (p PlainPublisher) Commit(ctx context.Context) error { return p.Sender.Flush(ctx) }
