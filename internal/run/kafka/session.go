package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/base/flow"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/gate"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// session is a task from one fencing to the next.
type session struct {
	*Runner
	id       taskID
	parallel int
	// When stop ends the session reads no more, and commits. When alive ends it
	// gives up even that.
	stop, alive context.Context //nolint:containedctx // They are the session's lifetime.

	shards load.Set
	reader *reader
	gate   gate.Gate
	seat   *board.Seat
	trail  trail

	// mu is held while the task advances, its outputs are produced or a commit is
	// made. Whenever it is free, all three agree, unless broken is set.
	mu      sync.Mutex
	store   *state.Store
	journal *journal.Journal
	task    *task.Task
	relay   *relay // nil in the last stage
	saved   checkpoint
	dirty   bool // records have been read since the last commit
	counted task.Counts
	events  int64   // read since the last commit
	written []int64 // events by output, since the last commit
	broken  error
	trimmed time.Time
}

func (s *session) open() (err error) {
	s.store, err = s.DB.Task(s.id.store())
	if err != nil {
		return err
	}
	inputs, senders, err := s.inputsOf(s.stop, s.id)
	if err != nil {
		return err
	}
	s.journal, err = journal.Open(s.stop, s.journalConfig(inputs[0].Source.Topic), s.store)
	if err != nil {
		return err
	}
	if err := s.takeShare(); err != nil {
		return err
	}
	if err := s.restore(inputs); err != nil {
		return err
	}
	s.saved.Senders.expect(senders)
	s.shards, err = s.OpenTask(s.stop, s.opening())
	if err != nil {
		return err
	}
	if err := s.openReader(inputs); err != nil {
		return err
	}
	partitions := make([]task.Partition, len(inputs))
	for i, in := range s.reader.inputs {
		partitions[i] = in.Partition
	}
	s.task, err = task.Open(task.Config{Chain: s.chain(), Partitions: partitions, Store: s.store, Hurry: s.gate.Hurry})
	if err != nil {
		return err
	}
	s.written = make([]int64, len(s.Chain.Encoders))
	s.gate.Observe(s.task)
	s.dirty = true
	s.trimmed = time.Now() // the first commit publishes the offsets
	return s.overtake(s.stop, s.saved.Tables)
}

func (s *session) journalConfig(input string) journal.Config {
	cfg := s.journalOf(s.id.name(), changelogTopic(s.id.stage.prefix))
	cfg.Partition = s.id.number
	if s.id.stage.index == 0 && s.plan.ByChangelog {
		input = cfg.Changelog.Name // an input topic may be gone
	}
	cfg.Group = &journal.Group{Name: s.group, Topic: input, Partition: s.id.number, Member: s.member.GroupMetadata}
	if next := s.id.stage.next; next != nil {
		cfg.Placed = next.topics
	}
	return cfg
}

func (s *session) opening() Opening {
	stage := s.id.stage
	opening := Opening{Name: s.id.name(), First: stage.first, End: stage.end, Tasks: int(stage.tasks)}
	if stage.index > 0 {
		opening.Owns = func(key []byte) bool { return stage.ownerOf(state.KeyGroup(key)) == s.id.number }
	}
	return opening
}

// chain is the stage's part of the pipeline. What reaches its end goes to the next stage.
func (s *session) chain() *task.Chain {
	chain, stage := *s.Chain, s.id.stage
	chain.Links = stage.links
	if stage.next != nil {
		s.relay = newRelay(s.id)
		chain.DefaultOutput, chain.Encoders = len(chain.Encoders), append(slices.Clip(chain.Encoders), s.relay)
	}
	if stage.marked {
		chain.Links = append(chain.Links, task.Link{Step: s.relay, Name: "repartition"})
	}
	return &chain
}

func (s *session) run() error {
	s.Log.Info(fmt.Sprintf("%s is running", s.id), "restored", s.journal.Restored(), "parked", s.gate.Parked())
	opening := s.opening()
	s.seat = s.Board.Join(board.Occupant{Name: s.id.String(), First: opening.First, End: opening.End, Owns: opening.Owns, Shards: s.shards})
	defer s.seat.Leave()
	running, finished := context.WithCancel(s.alive)
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return follow(running, s.shards) })
	group.Go(func() error { return s.commitPeriodically(running) })
	group.Go(func() error {
		defer finished()
		return s.process(running)
	})
	err := group.Wait()
	// What came before a bad event is committed. If that fails, so that the task
	// starts again, it meets the same event again.
	if commitErr := s.commit(true); commitErr != nil && (err == nil || s.store.Err() == nil) {
		return commitErr
	}
	if err == nil && s.reader.grown {
		return errOutgrown
	}
	return err
}

func (s *session) process(running context.Context) error {
	reading, endReading := context.WithCancel(running)
	defer endReading()
	defer context.AfterFunc(s.stop, endReading)()
	return flow.Run(running, s.parallel, flow.Stages[*job]{
		New:  func() *job { return &job{Job: s.task.NewJob(s.ChunkBytes)} },
		Read: func(_ context.Context, j *job) error { return s.reader.read(reading, j) },
		Work: func(j *job) { s.task.Prepare(j.Job) },
		Finish: func(j *job) error {
			err := s.finish(j)
			if err != nil {
				endReading()
			}
			return err
		},
	})
}

func (s *session) finish(j *job) (err error) {
	defer s.gate.Finished()
	for more := true; more && err == nil; {
		// A flood of released events is long, and can be resumed.
		more, err = s.advance(j)
		if more && err == nil {
			err = s.stop.Err()
		}
	}
	return err
}

func (s *session) advance(j *job) (more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken != nil {
		return false, s.broken
	}
	before := s.task.Counts().Records
	more, err = s.task.Advance(j.Job, event.TimeOf(time.Now()))
	s.broken = s.produce(j.Outputs)
	if s.broken != nil {
		return false, s.broken
	}
	j.ClearOutputs()
	if len(j.marks) > 0 {
		j.marks = s.saved.Senders.heedBefore(j.marks, s.task.Positions()[0].Offset)
	}
	counts := s.task.Counts()
	s.events += j.countEvents(int(counts.Records - before))
	s.dirty = s.gate.Parked() != counts.Parked || s.dirty || len(j.Runs) > 0
	s.gate.Observe(s.task)
	s.seat.Attend(s.task)
	if err == nil && s.store.Full() {
		err = s.commitLocked(false)
	}
	return more, err
}

func (s *session) produce(outputs []task.Output) error {
	for i, owed := range outputs {
		if owed.Events == 0 {
			continue
		}
		var err error
		if i < len(s.written) {
			s.written[i] += owed.Events
			err = s.publish(s.alive, s.journal, i, owed.Data)
		} else {
			err = s.journal.Produce(s.alive, s.relay.records(owed.Data, owed.Events), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) close() (err error) {
	if s.reader != nil {
		err = s.reader.close()
	}
	if s.journal != nil {
		s.journal.Close()
	}
	if s.store != nil {
		s.store.Close()
	}
	return errors.Join(err, s.shards.Close())
}
