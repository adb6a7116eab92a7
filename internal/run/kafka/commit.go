package kafka

import (
	"context"
	"slices"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/task"
)

const (
	trimPeriod = 30 * time.Second
	// marksCommitPeriod keeps the group's offsets moving, which other instances may be waiting for.
	marksCommitPeriod      = 5 * time.Second
	longestAlignedInterval = time.Second
)

// committer is a session as its driver sees it: everything goes into the open
// transaction of its journal.
type committer struct{ *session }

func (c committer) Write(ctx context.Context, job *task.Job, more bool) error {
	c.countEvents(job, more)
	c.hadEvents = c.hadEvents || slices.ContainsFunc(job.Chunk.Records, func(r source.Record) bool { return r.Raw != nil })
	for output := range c.written {
		if err := c.write(ctx, output, job.Outputs[output]); err != nil {
			return err
		}
	}
	return nil
}

func (c committer) write(ctx context.Context, output int, events task.Output) error {
	if c.Destinations[output] == nil {
		c.written[output] += events.Events
	}
	if events.Events == 0 || c.isConnector(output) {
		return nil
	}
	return c.publish(ctx, c.journal, output, events.Data)
}

// Delivered implements driver.Receipts.
func (c committer) Delivered(output int, events int64) { c.written[output] += events }

// Refused implements driver.Receipts.
func (c committer) Refused(ctx context.Context, reports task.Output) error {
	return c.write(ctx, c.Chain.ErrorOutput, reports)
}

// Send implements exchange.Transport.
func (c committer) Send(ctx context.Context, records []exchange.Record) error {
	batch := relayBatches.Get().(*relayBatch)
	batch.fill(c.id.stage.Next.Topic, records)
	return c.journal.Produce(ctx, batch.records, func() { relayBatches.Put(batch) })
}

func (c committer) Pending() bool { return c.journal.Pending() }

func (c committer) Commit(ctx context.Context, checkpoint driver.Checkpoint) error {
	defer c.Board.NoteCommit(time.Now())
	offsets := c.notePositions(checkpoint.Positions)
	c.saved.Senders = checkpoint.Senders
	c.noteParking()
	c.noteSnapshots(c.gate.Tables, c.saved.Tables)
	if err := c.saveCheckpoint(); err != nil {
		return err
	}
	if err := c.journal.Commit(ctx, offsets); err != nil {
		return err
	}
	c.tally.add(c.session)
	c.hadEvents = false
	c.committed = time.Now()
	return nil
}

// commitPeriodically commits when the other tasks of its stage do, wherever they run.
// A reader sees nothing that lies behind an open transaction, so those that share a
// partition had best end together.
func (s *session) commitPeriodically(ctx context.Context) error {
	var pause time.Duration
	name := s.id.String()
	for wait.For(ctx, pause+s.untilCommit(time.Now().Add(pause))) {
		began := time.Now()
		pause = 0
		if !s.pace.Due(began, s.CommitInterval) {
			continue
		}
		s.Board.AwaitCommit(name)
		if !s.hasOnlyMarks() {
			if err := s.commit(); err != nil {
				return err
			}
		}
		s.Board.EndWait(name)
		if time.Since(began) > s.CommitInterval/2 {
			pause = s.CommitInterval / 2 // or slow brokers would leave no time for work
		}
	}
	return nil
}

// hasOnlyMarks reports that a task of the last stage has read nothing but marks since a
// recent commit, and that nothing has come of them. To read them again would cost little.
func (s *session) hasOnlyMarks() bool {
	if s.id.stage.Index == 0 || s.id.stage.Next != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	wrote := slices.Max(s.written) > 0 || s.driver.Delivering()
	return !s.hadEvents && !wrote && !s.journal.Pending() && time.Since(s.committed) < marksCommitPeriod
}

// untilCommit counts a long interval from now, since nobody expects it to be cut short.
func (s *session) untilCommit(now time.Time) time.Duration {
	if s.CommitInterval > longestAlignedInterval {
		return s.CommitInterval
	}
	return s.untilTick(now, s.CommitInterval)
}

// untilTick returns the time to the next tick of a clock that the stage's tasks share.
// It is half a period behind that of the stage before.
func (s *session) untilTick(now time.Time, period time.Duration) time.Duration {
	shifted := now.Add(-time.Duration(s.id.stage.Index) * period / 2)
	return period - shifted.Sub(shifted.Truncate(period))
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

// notePositions puts the positions in the checkpoint. It returns those of the group's offsets that have moved.
func (s *session) notePositions(positions []source.Position) []journal.Offset {
	rest := positions
	for _, in := range s.reader.inputs {
		s.saved.Inputs[in.key] = s.saved.Inputs[in.key].at(rest[:len(in.numbers)])
		rest = rest[len(in.numbers):]
	}
	before := s.offsets
	s.offsets = s.offsetsAt(positions)
	offsets := slices.DeleteFunc(slices.Clone(s.offsets), func(o journal.Offset) bool { return slices.Contains(before, o) })
	note := s.noteWatermark()
	for i := range offsets {
		offsets[i].Note = note
	}
	return offsets
}

// offsetsAt takes the least position in a partition that several inputs read.
func (s *session) offsetsAt(positions []source.Position) (offsets []journal.Offset) {
	for i, p := range s.reader.partitions {
		offset := journal.Offset{Topic: p.input.Source.Topic, Partition: p.number(), Next: positions[i].Offset}
		twin := slices.IndexFunc(offsets, func(o journal.Offset) bool { return o.Partition == offset.Partition && o.Topic == offset.Topic })
		if twin >= 0 {
			offsets[twin].Next = min(offsets[twin].Next, offset.Next)
		} else if positions[i] != (source.Position{}) && s.exists(p) {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}
