package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/task"
)

const trimPeriod = 30 * time.Second

// committer is a session as its driver sees it: everything goes into the open
// transaction of its journal.
type committer struct{ *session }

func (c committer) Write(ctx context.Context, job *task.Job, more bool) error {
	c.countEvents(job, more)
	for output := range c.written {
		events := job.Outputs[output]
		c.written[output] += events.Events
		if events.Events == 0 || c.sinks[output] != nil {
			continue
		}
		if err := c.publish(ctx, c.journal, output, events.Data); err != nil {
			return err
		}
	}
	return nil
}

// Send implements exchange.Transport.
func (c committer) Send(ctx context.Context, records []exchange.Record) error {
	topic := c.id.stage.Next.Topic
	now := time.Now()
	messages := make([]kgo.Record, len(records))
	for i, record := range records {
		messages[i] = kgo.Record{Topic: topic, Partition: record.Task, Value: record.Value, Timestamp: now}
	}
	return c.journal.Produce(ctx, messages, nil)
}

func (c committer) Pending() bool { return c.journal.Pending() }

func (c committer) Commit(ctx context.Context, checkpoint driver.Checkpoint) error {
	defer c.Board.NoteCommit(time.Now())
	offsets := c.notePositions(checkpoint.Positions)
	c.saved.Senders = checkpoint.Senders
	c.noteSnapshots(c.saved.Tables)
	if err := c.saveCheckpoint(); err != nil {
		return err
	}
	if err := c.journal.Commit(ctx, offsets); err != nil {
		return err
	}
	c.tally.add(c.session)
	return nil
}

// commitPeriodically counts the interval from one commit's start to the next, so
// that an event waits no longer for being behind a slow one.
func (s *session) commitPeriodically(ctx context.Context) error {
	ticker := time.NewTicker(s.CommitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		began := time.Now()
		if err := s.commit(); err != nil {
			return err
		}
		if time.Since(began) > s.CommitInterval/2 {
			ticker.Reset(s.CommitInterval) // or slow brokers would leave no time for work
		}
	}
}

func (s *session) commit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.driver.Commit(s.alive)
	if err == nil && time.Since(s.trimmed) > trimPeriod {
		s.trimInput()
	}
	return err
}

func (s *session) commitLast() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.driver.CommitLast(s.alive)
	if err == nil {
		s.trimInput()
	}
	return err
}

// trimInput follows a commit.
func (s *session) trimInput() {
	s.trimmed = time.Now()
	if s.id.stage.Index > 0 {
		s.trim(s.alive, s.id, s.driver.Task().Positions()[0].Offset)
	}
}

func (s *session) notePositions(positions []source.Position) (offsets []journal.Offset) {
	note := s.noteWatermark()
	for i, position := range positions {
		in := s.reader.inputs[i]
		s.saved.Inputs[in.key] = savedInput{Seek: s.saved.Inputs[in.key].Seek, Position: position}
		twin := slices.IndexFunc(offsets, func(o journal.Offset) bool { return o.Topic == in.Source.Topic })
		if twin >= 0 {
			offsets[twin].Next = min(offsets[twin].Next, position.Offset)
		} else if position != (source.Position{}) && s.exists(in) {
			offsets = append(offsets, journal.Offset{Topic: in.Source.Topic, Partition: s.id.number, Next: position.Offset, Note: note})
		}
	}
	return offsets
}
