package kafka

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/kafka/assign"
	"example.com/garnish/internal/run/kafka/journal"
)

const (
	// warmPeriod is how long a standby counts as warm after it was last at the end of its changelog.
	warmPeriod = 5 * time.Second
	// retellPeriod is the least time between rebalances for the sake of standbys that are not all warm.
	retellPeriod = 10 * time.Second
	tendPeriod   = 200 * time.Millisecond
)

// standby keeps a replica of a task that runs elsewhere up to date.
type standby struct {
	stop    func()
	done    chan struct{}
	replica *replica // the standby's own until it is done

	lag      atomic.Int64
	caughtUp atomic.Int64 // when the lag was last 0, in Unix nanoseconds
}

func (r *Runner) startStandby(id taskID) *standby {
	ctx, cancel := context.WithCancel(r.stop)
	s := &standby{stop: cancel, done: make(chan struct{}), replica: &replica{runner: r, id: id}}
	s.lag.Store(assign.UnknownLag)
	go func() {
		defer close(s.done)
		r.watch(ctx, s.follow)
	}()
	return s
}

func (s *standby) follow(ctx context.Context) error {
	r, id := s.replica.runner, s.replica.id
	if err := s.replica.openStore(); err != nil {
		return err
	}
	if err := s.replica.openShards(ctx); err != nil {
		return err
	}
	cfg := r.journalOf("", changelogTopic(id.stage.prefix), nil)
	cfg.Partition = id.number
	return journal.Follow(ctx, cfg, r.Cluster.Client, s.replica.store, s.noteLag)
}

func (s *standby) noteLag(lag int64) {
	if lag == 0 && s.caughtUp.Load() == 0 {
		s.replica.runner.Log.Info(fmt.Sprintf("the standby of %s is warm", s.replica.id))
	}
	if lag == 0 || s.lag.Load() == 0 {
		s.caughtUp.Store(time.Now().UnixNano())
	}
	s.lag.Store(lag)
}

func (s *standby) standing() assign.Copy {
	lag := s.lag.Load()
	return assign.Copy{Lag: lag, Warm: lag == 0 || time.Since(time.Unix(0, s.caughtUp.Load())) < warmPeriod}
}

// release returns the replica once the standby has let go of it.
func (s *standby) release() *replica {
	s.stop()
	<-s.done
	return s.replica
}

// standbys is those of an instance, and what the group knows of them.
type standbys struct {
	mu       sync.Mutex
	running  map[taskID]*standby
	toldWarm map[taskID]bool
	toldAt   time.Time
}

// promote returns what gives a task its replica: that of its standby, if there is one. It may block.
func (r *Runner) promote(id taskID) func() *replica {
	all := &r.standbys
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.running[id]
	if s == nil {
		return func() *replica { return &replica{runner: r, id: id} }
	}
	delete(all.running, id)
	return s.release
}

// keepStandbys starts those that are wanted, and returns once all others have closed.
func (r *Runner) keepStandbys(wanted []duty) {
	all := &r.standbys
	all.mu.Lock()
	surplus := all.running
	all.running = map[taskID]*standby{}
	for _, d := range wanted {
		id, found := r.taskWith(d.taskKey)
		if !found {
			continue
		}
		if surplus[id] == nil {
			surplus[id] = r.startStandby(id)
		}
		all.running[id] = surplus[id]
		delete(surplus, id)
	}
	all.mu.Unlock()
	for _, s := range surplus {
		if err := s.release().close(); err != nil {
			r.fail(err)
		}
	}
}

func (all *standbys) standings() map[taskID]assign.Copy {
	all.mu.Lock()
	defer all.mu.Unlock()
	standings := map[taskID]assign.Copy{}
	for id, s := range all.running {
		standings[id] = s.standing()
	}
	return standings
}

// tellCopies returns the copies that the instance has, for its card.
func (r *Runner) tellCopies() (copies []heldCopy) {
	all := &r.standbys
	standings := all.standings()
	stores, _ := r.DB.Tasks() // whatever uses the disk next reports its fault
	for _, store := range stores {
		id, found := r.taskWithStore(store)
		if _, followed := standings[id]; found && !followed {
			standings[id] = assign.Copy{Lag: assign.UnknownLag}
		}
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.toldWarm, all.toldAt = map[taskID]bool{}, time.Now()
	for id, standing := range standings {
		all.toldWarm[id] = standing.Warm
		copies = append(copies, heldCopy{id.key(), standing})
	}
	return copies
}

// haveNews reports whether it is worth a rebalance to tell the group how they stand.
func (all *standbys) haveNews() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	changed, allWarm := false, true
	for id, s := range all.running {
		warm := s.standing().Warm
		changed = changed || warm != all.toldWarm[id]
		allWarm = allWarm && warm
	}
	return changed && (allWarm || time.Since(all.toldAt) > retellPeriod)
}

// tendCopies tells the group of standbys that have warmed up, and removes the copies that it has no use for.
func (r *Runner) tendCopies(ctx context.Context) error {
	for wait.For(ctx, tendPeriod) {
		if r.standbys.haveNews() {
			r.member.ForceRebalance()
		}
		if err := r.sweepIfDue(); err != nil {
			return err
		}
	}
	return nil
}
