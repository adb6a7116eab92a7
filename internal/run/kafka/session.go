package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/gate"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// session is a task from one fencing to the next.
type session struct {
	*Runner
	id      taskID
	replica *replica
	// recovering says that the last session could not commit. Only a commit shows that this one can.
	recovering bool
	parallel   int
	// When stop ends the session reads no more, and commits. When alive ends it
	// gives up even that.
	stop, alive context.Context //nolint:containedctx // They are the session's lifetime.

	shards       load.Set
	reader       *reader
	gate         gate.Gate
	handle       *board.Handle
	watermarkLog watermarkLog
	pace         realtime.Pace

	// mu is held while the driver is used, and guards the fields below it.
	mu        board.Lock
	driver    *driver.Driver
	store     *state.Store
	journal   *journal.Journal
	saved     checkpoint
	offsets   []journal.Offset // the last that the group was given
	trimmed   time.Time
	committed time.Time // when the last commit ended
	hadEvents bool      // since then
	uncommitted
}

func (s *session) open() (err error) {
	if err := s.replica.openStore(); err != nil {
		return err
	}
	s.store = s.replica.store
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
	s.saved.Senders.Expect(senders)
	loadedEarlier := withShards(s.tables, s.replica.shards)
	if err := s.replica.openShards(s.stop); err != nil {
		return err
	}
	s.shards = s.replica.shards
	partitions, err := s.openReader(inputs)
	if err != nil {
		return err
	}
	if err := s.startDriver(partitions); err != nil {
		return err
	}
	return s.overtake(s.stop, loadedEarlier, s.saved.Tables)
}

func (s *session) journalConfig(input string) journal.Config {
	var next *stage
	if s.id.stage.Next != nil {
		next = s.stages[s.id.stage.Index+1]
	}
	cfg := s.journalOf(s.id.name(), changelogTopic(s.id.stage.prefix), next)
	cfg.Partition = s.id.number
	if s.id.stage.Index == 0 && s.plan.ByChangelog {
		input = cfg.Changelog.Name // an input topic may be gone
	}
	cfg.Group = &journal.Group{Name: s.group, Topic: input, Partition: s.id.number, Member: s.member.GroupMetadata}
	if !s.recovering {
		cfg.Claimed = func() { s.Board.EndWait(s.id.String()) }
	}
	return cfg
}

func (s *session) startDriver(partitions []task.Partition) error {
	s.driver = driver.New(driver.Config{
		Chain:          s.Chain,
		Stage:          s.id.stage.Stage,
		Number:         s.id.number,
		Store:          s.store,
		Input:          s.reader,
		Committer:      committer{s},
		Transport:      committer{s},
		Receiver:       s.reader.receiver,
		RevisionPeriod: s.CommitInterval,
		Sinks:          s.sinks,
		Destinations:   s.Destinations,
		Receipts:       committer{s},
		Log:            s.Log,
		ChunkBytes:     s.ChunkBytes,
		Hurry:          s.gate.Hurry,
	})
	if err := s.driver.Start(partitions); err != nil {
		return err
	}
	s.written = make([]int64, len(s.Chain.Encoders))
	s.trimmed = time.Now()
	s.pace.MaxInterval = s.MaxCommitInterval
	s.gate.Observe(s.driver.Task())
	return s.driver.OpenSinks(s.alive)
}

func (s *session) run() error {
	s.Log.Info(fmt.Sprintf("%s is running", s.id), "restored", s.journal.Restored(), "parked", s.gate.Parked())
	opening := s.id.opening()
	s.handle = s.Board.Join(board.TaskInfo{Name: s.id.String(), First: opening.First, End: opening.End, Owns: opening.Owns, Shards: s.shards})
	defer s.handle.Leave()
	s.mu.Share(s.handle, s.store, s.driver.SoundTask)
	defer s.mu.Unshare()
	running, finished := context.WithCancel(s.alive)
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return s.commitPeriodically(running) })
	group.Go(func() error {
		defer finished()
		return s.process(running)
	})
	err := group.Wait()
	// What came before a bad event is committed. If that fails, so that the task
	// starts again, it meets the same event again.
	if commitErr := s.commitLast(); commitErr != nil && (err == nil || s.store.Err() == nil) {
		return commitErr
	}
	if err == nil && s.reader.grown {
		return errOutgrown
	}
	return err
}

// linger keeps a task that has reached its goals from holding up the next stage, whose
// tasks on other instances may have further to go. It returns when the task is stopped.
func (s *session) linger() error {
	for s.id.stage.SendsWatermarks && wait.For(s.stop, quietProbePeriod) {
		if err := s.driver.Heartbeat(s.alive, realtime.Now()); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) process(running context.Context) error {
	loop := realtime.Loop{
		Driver:    s.driver,
		Lock:      &s.mu,
		Gate:      &s.gate,
		Workers:   s.parallel,
		Resumable: true,
		Advanced:  func() { s.handle.Post(s.driver.Task()) },
	}
	return loop.Run(running, s.stop, s.alive)
}

// close leaves the replica open.
func (s *session) close() (err error) {
	if s.reader != nil {
		err = s.reader.close()
	}
	if s.driver != nil {
		err = errors.Join(err, s.driver.Close())
	}
	if s.journal != nil {
		s.journal.Close()
	}
	return err
}
