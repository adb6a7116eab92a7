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
	receiver *exchange.Receiver
	readers  []*reader
	jobs     []*driver.Job // filled, and not yet advanced to their end
	spare    []*driver.Job

	following   bool // it is a standby
	inCall      bool // its driver is in the middle of a call, so nobody else may use it
	dead        bool // its instance has crashed
	pausedUntil event.Time
}

func (s *session) String() string { return s.task.String() + " on " + s.instance.String() }

func (s *session) openStore() (err error) {
	if s.store == nil {
		s.store, err = s.instance.db.Task(s.task.id)
	}
	return err
}

func (s *session) open() error {
	if err := s.openStore(); err != nil {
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
	partitions := s.openInputs(checkpoint.Positions)
	if previous := s.task.stage.Previous; previous != nil {
		checkpoint.Senders.Expect(previous.Tasks)
		s.receiver = exchange.NewReceiver(exchange.ReceiverConfig{
			Log:         s.readers[0],
			From:        checkpoint.Positions[0],
			Senders:     checkpoint.Senders,
			Ordered:     previous.SendsWatermarks,
			IdleLease:   3 * time.Second,
			BufferBytes: s.bufferBytes,
		})
	}
	s.driver = driver.New(driver.Config{
		Chain:          s.instance.version.plan.Chain,
		Stage:          s.instance.version.stages[s.task.stage.Index],
		Number:         s.task.number,
		Store:          s.store,
		Input:          s,
		Committer:      s,
		Transport:      s,
		Receiver:       s.receiver,
		RevisionPeriod: 100 * time.Millisecond,
		Sinks:          s.sinksOf(s),
		ChunkBytes:     chunkBytes,
		Hurry:          func(int) {},
	})
	if err := s.driver.Start(partitions); err != nil {
		return err
	}
	return s.driver.OpenSinks(s.t.Context())
}

func (s *session) openInputs(positions []source.Position) (partitions []task.Partition) {
	own := s.instance.version.plan
	s.merge = merge.New(own.Chain.Env.Layout, chunkBytes)
	for i, in := range s.task.inputs {
		in.Position = positions[i]
		for _, twin := range own.Inputs {
			if twin.Intake.Name == in.Intake.Name {
				in.Intake = twin.Intake
			}
		}
		partitions = append(partitions, in.Partition)
		r := &reader{cluster: s.cluster, input: in, next: in.Position.Offset, caughtUp: event.NoTime}
		s.readers = append(s.readers, r)
		s.merge.Add(merge.Partition{Intake: in.Intake, From: in.Position, Read: r.Read})
	}
	return partitions
}

// work does one of the things that a runner's goroutines do at once.
func (s *session) work() error {
	ctx := s.t.Context()
	switch roll := s.random.IntN(10); {
	case s.driver == nil:
		return s.open()
	case roll < 2:
		return s.driver.Commit(ctx)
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
	if s.receiver != nil {
		return s.receiver.Fill(ctx, job)
	}
	err := s.merge.Fill(ctx, job)
	for i, r := range s.readers {
		job.Status[i] = r.status
		job.CaughtUp[i] = r.caughtUp
	}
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
