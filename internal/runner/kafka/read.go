package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/feed"
	"example.com/garnish/internal/runner/merge"
	"example.com/garnish/internal/task"
)

// How long a task with nothing to read sleeps before it lets time pass.
const (
	parkedPause = 10 * time.Millisecond // rows and deadlines may release events
	timedPause  = 100 * time.Millisecond
	idlePause   = quietProbe
)

// reader fills a session's jobs, one at a time.
type reader struct {
	session  *session
	inputs   []*input
	tables   feed.Set
	merge    *merge.Merge // nil if there is one input
	senders  senders      // as of the last record read
	inFlight atomic.Int64 // jobs read and not finished

	ended      bool
	busy       bool // the last job had records
	awaited    event.Time
	complained time.Time
}

func (s *session) openReader(inputs []*input) error {
	r := &reader{session: s, tables: withShards(s.tables, s.shards), senders: slices.Clone(s.saved.Senders), busy: true}
	if s.reader = r; len(inputs) > 1 {
		r.merge = merge.New(s.Chain.Env.Layout, s.ChunkBytes)
	}
	for _, in := range inputs {
		in.id, in.log, in.pace = s.id, s.Log, min(s.CommitInterval/25, longestPace)
		in.wary = r.merge != nil || s.id.stage.timed || s.id.stage.marked
		if err := in.open(s.stop, s.Cluster); err != nil {
			return err
		}
		if r.inputs = append(r.inputs, in); r.merge != nil {
			r.merge.Add(merge.Partition{Intake: in.Intake, ByTimestamp: in.ByTimestamp, Read: in.read})
		}
	}
	return nil
}

// read fills a job with records, or with nothing but the news that time has
// passed. Records are decoded later, but under ctx.
func (r *reader) read(ctx context.Context, j *job) error {
	if r.ended {
		return io.EOF
	}
	j.Reset()
	j.marks, j.counted = j.marks[:0], 0
	r.tables.Pin(j.Tables)
	err := r.take(ctx, j)
	if ctx.Err() != nil {
		return io.EOF // whoever runs the task next reads these records again
	} else if err != nil {
		return err
	}
	for i, in := range r.inputs {
		j.Status[i] = in.status
	}
	if r.inputs[0].Relayed {
		if err := r.senders.receive(j); err != nil {
			return err
		}
	}
	r.busy = len(j.Runs) > 0
	r.tables.Pin(j.Tables)
	r.inFlight.Add(1)
	return nil
}

func (r *reader) take(ctx context.Context, j *job) error {
	exhausted := func() bool { return !slices.ContainsFunc(r.inputs, func(in *input) bool { return !in.exhausted() }) }
	if r.paused() && !exhausted() {
		sleep(ctx, parkedPause)
		return nil
	}
	err := r.fill(ctx, j.Job)
	if err == nil && len(j.Runs) == 0 {
		if r.ended = exhausted(); r.ended {
			return r.catchUp(ctx)
		}
		r.await(ctx)
		err = r.fill(ctx, j.Job)
	}
	if err != nil || len(j.Runs) == 0 {
		return err
	}
	probed := r.awaited
	for _, in := range r.inputs {
		probed = max(probed, in.probed)
	}
	if probed == r.awaited {
		return nil
	}
	r.awaited = probed
	return r.tables.AwaitLogs(ctx, probed)
}

func (r *reader) fill(ctx context.Context, j *task.Job) error {
	if r.merge != nil {
		return r.merge.Fill(ctx, j)
	}
	got, err := r.inputs[0].read(ctx, &j.Chunk)
	if got {
		j.Runs = append(j.Runs, task.Run{Start: j.Chunk.Start})
	}
	return err
}

// await returns when an input may have records, or it is time to let time pass.
func (r *reader) await(ctx context.Context) {
	s, pause := r.session, idlePause
	switch {
	case r.busy || s.parked.Load() > 0 || s.UntilEnd:
		pause = parkedPause
	case s.id.stage.timed || s.id.stage.marked:
		pause = timedPause
	}
	ctx, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	var others sync.WaitGroup
	for _, in := range r.inputs[1:] {
		others.Go(func() {
			in.await(ctx)
			cancel()
		})
	}
	r.inputs[0].await(ctx)
	cancel()
	others.Wait()
}

// paused reports whether input must wait, and logs why.
func (r *reader) paused() bool {
	why := "a wait buffer is full (max_bytes); it drains as rows arrive and deadlines pass"
	if !r.session.full.Load() {
		table := r.tables.Stale()
		if table == "" {
			return false
		}
		why = fmt.Sprintf("table %s has had no good load within its max_stale", table)
	}
	if time.Since(r.complained) > time.Minute {
		r.session.Log.Warn(fmt.Sprintf("the input of %s is paused: %s", r.session.id, why))
		r.complained = time.Now()
	}
	for _, in := range r.inputs {
		in.status = task.Reading // what is not looked at is not known to be idle
	}
	return true
}

// catchUp gives the tables that events wait for one last look at their sources.
func (r *reader) catchUp(ctx context.Context) error {
	// Jobs that are still in flight may yet park events.
	for r.inFlight.Load() > 0 && ctx.Err() == nil {
		sleep(ctx, time.Millisecond)
	}
	if r.session.parked.Load() == 0 {
		return nil
	}
	return r.tables.CatchUp(ctx)
}

func (r *reader) hurry(table int) { r.tables[table].Hurry() }

func (r *reader) close() (err error) {
	for _, in := range r.inputs {
		err = errors.Join(err, in.reader.Close())
	}
	return err
}
