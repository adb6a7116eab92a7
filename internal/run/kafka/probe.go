package kafka

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/task"
)

// A partition is read up to an end. A probe moves the ends of all of a task's partitions,
// and only a probe shows that one is silent. In between, an end follows what has been
// fetched, unless the task merges partitions for a step that goes by event time. It then
// reads in rounds, from probe to probe, so that none overtakes another by being fetched sooner.

const (
	// trickleRecords is the number of records below which the ends are next moved a
	// little later, so that a trickle of events does not cost a request each.
	trickleRecords = 256
	longestRest    = 10 * time.Millisecond
	longestRound   = 50 * time.Millisecond
)

// ends is how and when a reader moves its partitions' ends.
type ends struct {
	// probes says that it matters whether silence is the end or a slow fetch.
	probes   bool
	inRounds bool
	rest     time.Duration

	rested time.Time // when the last rest ended
	probed time.Time // when the last probe began
	// moved is when the ends last moved, and so a time by which all before them had been written.
	moved time.Time
}

func (s *session) newEnds(partitions []*partition) ends {
	stage := s.id.stage
	e := ends{moved: time.Now(), rest: min(s.CommitInterval/25, longestRest)}
	if stage.Index > 0 {
		return e
	}
	timed, several := stage.Timed || stage.SendsWatermarks, len(partitions) > 1
	e.probes = timed || several || partitions[0].input.transient
	e.inRounds = timed && several
	if e.inRounds {
		e.rest = min(s.CommitInterval/2, longestRound)
	}
	return e
}

func (r *reader) atEnds() (some, all bool) {
	some = slices.ContainsFunc(r.partitions, func(p *partition) bool { return p.status == task.CaughtUp })
	all = !slices.ContainsFunc(r.partitions, func(p *partition) bool { return p.status != task.CaughtUp })
	return some, all
}

// moveEnds probes if the last probe is a period old, and otherwise follows the fetches.
func (r *reader) moveEnds(ctx context.Context, period time.Duration) error {
	if r.probes && time.Since(r.probed) >= period {
		return r.probe(ctx)
	}
	if r.inRounds {
		return nil
	}
	for _, in := range r.inputs {
		moved, err := in.reader.Extend()
		if err != nil {
			return in.explain(err)
		}
		if moved {
			r.moved = time.Now()
		}
	}
	return nil
}

// probeBesideBacklog keeps one partition's backlog from hiding what the others have, or that they are silent.
func (r *reader) probeBesideBacklog(ctx context.Context) error {
	some, all := r.atEnds()
	if !some || all || time.Since(r.moved) < quietProbePeriod {
		return nil
	}
	return r.probe(ctx)
}

func (r *reader) probe(ctx context.Context) error {
	r.probed = time.Now()
	for _, in := range r.inputs {
		if err := in.probe(ctx); err != nil {
			return err
		}
	}
	r.moved = time.Now()
	return nil
}

// awaitRecords moves the ends once something has been fetched, or a pause is over.
func (r *reader) awaitRecords(ctx context.Context) error {
	period := r.session.probePeriod(ctx)
	pausing, cancel := context.WithTimeout(ctx, r.pause(period))
	defer cancel()
	fetched := r.awaitFetch(pausing)
	if fetched {
		r.gather(ctx)
	}
	if fetched && r.inRounds {
		return r.probe(ctx)
	}
	return r.moveEnds(ctx, period)
}

// gather rests between rounds, and after a trickle.
func (r *reader) gather(ctx context.Context) {
	taken := 0
	for _, p := range r.partitions {
		taken += p.taken
		p.taken = 0
	}
	if r.inRounds || taken < trickleRecords {
		wait.For(ctx, r.rest-time.Since(r.rested))
	}
	r.rested = time.Now()
}

// awaitFetch reports whether an input has something to read, or a fault to meet, before ctx ends.
func (r *reader) awaitFetch(ctx context.Context) (fetched bool) {
	waiting, cancel := context.WithCancel(ctx)
	var others sync.WaitGroup
	for _, in := range r.inputs[1:] {
		others.Go(func() {
			_ = in.reader.Await(waiting) // moving the ends meets the fault again
			cancel()
		})
	}
	_ = r.inputs[0].reader.Await(waiting)
	cancel()
	others.Wait()
	return ctx.Err() == nil
}
