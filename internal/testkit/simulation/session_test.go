package simulation

import (
	"context"
	"encoding/json"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

const (
	chunkBytes = 4 << 10
	// maxJobs is how far reading may run ahead of the task, as it does on many cores.
	maxJobs = 3
)

// session is a task on one instance, from one fencing to the next. It is its
// driver's input, committer and transport.
type session struct {
	*cluster
	task     *taskState
	instance *instance

	store    *state.Store
	journal  journal
	driver   *driver.Driver
	merge    *merge.Merge
	statuses []task.Status
	jobs     []*driver.Job // filled, and not yet advanced to their end
	spare    []*driver.Job

	inCall      bool // its driver is in the middle of a call, so nobody else may use it
	dead        bool // its instance has crashed
	pausedUntil event.Time
}

func (s *session) String() string { return s.task.String() + " on " + s.instance.String() }

func (s *session) open() (err error) {
	s.store, err = s.instance.db.Task(s.task.id)
	if err != nil {
		return err
	}
	s.journal = s.newJournal(s)
	if err := s.journal.restore(); err != nil {
		return err
	}
	s.store.KeepCommitsNear(s.commitBytes)
	checkpoint := driver.Checkpoint{Positions: make([]source.Position, len(s.task.inputs))}
	if data := s.store.Meta("checkpoint"); data != nil {
		if err := json.Unmarshal(data, &checkpoint); err != nil {
			return err
		}
	}
	if previous := s.task.stage.Previous; previous != nil {
		checkpoint.Senders.Expect(previous.Tasks)
	}
	s.driver = driver.New(driver.Config{
		Chain:      s.plan.Chain,
		Stage:      s.task.stage,
		Number:     s.task.number,
		Store:      s.store,
		Input:      s,
		Committer:  s,
		Transport:  s,
		MarkPeriod: time.Second,
		Sinks:      s.sinksOf(s),
		ChunkBytes: chunkBytes,
		Hurry:      func(int) {},
	})
	if err := s.driver.Start(s.openInputs(checkpoint.Positions), checkpoint.Senders); err != nil {
		return err
	}
	return s.driver.OpenSinks(s.t.Context(), s.now)
}

func (s *session) openInputs(positions []source.Position) (partitions []task.Partition) {
	s.merge = merge.New(s.plan.Chain.Env.Layout, chunkBytes)
	s.statuses = make([]task.Status, len(positions))
	for i, in := range s.task.inputs {
		in.Position = positions[i]
		partitions = append(partitions, in.Partition)
		next := in.Position.Offset
		read := func(_ context.Context, chunk *source.Chunk) (bool, error) {
			entries := in.log.stable(next)
			s.statuses[i] = task.Reading
			if next == in.log.end() {
				s.statuses[i] = task.CaughtUp
			}
			entries = entries[:min(len(entries), 1+s.random.IntN(s.fetchRecords))]
			fillChunk(chunk, source.Position{Origin: in.Name, Offset: next}, entries)
			next += int64(len(entries))
			return len(entries) > 0, nil
		}
		s.merge.Add(merge.Partition{Intake: in.Intake, From: in.Position, Read: read})
	}
	return partitions
}

func fillChunk(chunk *source.Chunk, start source.Position, entries []entry) {
	chunk.Reset()
	chunk.Start = start
	for i, e := range entries {
		offset := start.Offset + int64(i)
		record := source.Record{Tombstone: true, Line: offset, End: offset + 1}
		if e.visible() {
			record = source.Record{JSON: e.value, Raw: e.value, Message: new(event.Message), Line: offset, End: offset + 1}
		}
		chunk.Records = append(chunk.Records, record)
	}
}

// work does one of the things that a runner's goroutines do at once.
func (s *session) work() error {
	ctx := s.t.Context()
	switch roll := s.random.IntN(10); {
	case s.driver == nil:
		return s.open()
	case roll < 2:
		return s.driver.Commit(ctx, s.now)
	case len(s.jobs) == 0 || roll < 5 && len(s.jobs) < maxJobs:
		return s.readAhead()
	}
	more, err := s.driver.Advance(ctx, s.jobs[0], s.now)
	if !more {
		s.spare = append(s.spare, s.jobs[0])
		s.jobs = s.jobs[1:]
	}
	return err
}

func (s *session) readAhead() error {
	if len(s.spare) == 0 {
		s.spare = append(s.spare, s.driver.NewJob())
	}
	job := s.spare[0]
	s.spare = s.spare[1:]
	if err := s.driver.Fill(s.t.Context(), job); err != nil {
		return err
	}
	s.driver.Prepare(job)
	s.jobs = append(s.jobs, job)
	return nil
}

// Fill implements driver.Input.
func (s *session) Fill(ctx context.Context, job *task.Job) error {
	s.tables.Pin(job.Tables)
	for i := range job.Tables.CurrentAsOf {
		job.Tables.CurrentAsOf[i] = s.now
	}
	err := s.merge.Fill(ctx, job)
	copy(job.Status, s.statuses)
	return err
}

// Write implements driver.Committer.
func (s *session) Write(_ context.Context, job *task.Job, _ bool) error {
	for output, to := range s.outputs {
		if to.db != nil {
			continue
		}
		for line := range connector.Batch(job.Outputs[output].Data).All() {
			if err := s.journal.write(to.log, line); err != nil {
				return err
			}
		}
	}
	return nil
}

// Send implements exchange.Transport.
func (s *session) Send(_ context.Context, records []exchange.Record) error {
	receivers := s.stages[s.task.stage.Index+1]
	for _, record := range records {
		if err := s.journal.write(receivers[record.Task].inputs[0].log, record.Value); err != nil {
			return err
		}
	}
	return nil
}

// Pending implements driver.Committer.
func (s *session) Pending() bool { return s.store.Dirty() }

// Commit implements driver.Committer.
func (s *session) Commit(_ context.Context, checkpoint driver.Checkpoint) error {
	data, err := json.Marshal(checkpoint)
	if err != nil {
		return err
	}
	s.store.SetMeta("checkpoint", data)
	return s.journal.commit()
}
