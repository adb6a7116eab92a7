package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/gate"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/task"
)

// How long a task with nothing to read sleeps before it lets time pass.
const (
	parkedPause = 10 * time.Millisecond // rows and deadlines may release events
	timedPause  = 100 * time.Millisecond
	idlePause   = 500 * time.Millisecond
)

// reader is the input of a session's driver.
type reader struct {
	session *session
	inputs  []*input
	gate    *gate.Gate
	// Jobs are filled by merge in the first stage, and by receiver in the others.
	merge    *merge.Merge
	receiver *exchange.Receiver

	checked *inputTopics // the last that outgrown has seen
	grown   bool         // reading has ended, so that the task can start again with more partitions
	ended   bool
	busy    bool // the last job had records
}

func (s *session) openReader(inputs []*input) error {
	s.gate = gate.Gate{Tables: withShards(s.tables, s.shards), Live: true, Input: fmt.Sprint(s.id, ": input"), Log: s.Log}
	r := &reader{session: s, gate: &s.gate, merge: merge.New(s.Chain.Env.Layout, s.ChunkBytes), busy: true}
	s.reader = r
	for _, in := range inputs {
		in.id = s.id
		in.log = s.Log
		in.pace = min(s.CommitInterval/25, longestPace)
		in.probesEnd = !in.Relayed && (len(inputs) > 1 || in.transient || s.id.stage.Timed || s.id.stage.SendsWatermarks)
		if err := in.open(s.stop, s.Cluster); err != nil {
			return err
		}
		r.inputs = append(r.inputs, in)
		r.merge.Add(merge.Partition{Intake: in.Intake, ByTimestamp: in.ByTimestamp, From: in.Position, Read: in.Read})
	}
	if stage := s.id.stage; stage.Index > 0 {
		r.receiver = exchange.NewReceiver(exchange.ReceiverConfig{
			Log:         inputs[0],
			From:        inputs[0].Position,
			Senders:     s.saved.Senders,
			Ordered:     stage.Previous.SendsWatermarks,
			IdleLease:   3*quietProbePeriod + 2*time.Duration(stage.Index)*s.CommitInterval,
			BufferBytes: int(max(s.BufferBytes/int64(stage.Tasks), minBufferBytes)),
			ChunkBytes:  s.ChunkBytes,
		})
	}
	return nil
}

// Fill gives a job records, or nothing but the news that time has passed.
func (r *reader) Fill(ctx context.Context, job *task.Job) error {
	r.grown = !r.ended && r.outgrown()
	if r.ended || r.grown {
		return io.EOF
	}
	r.gate.Tables.Pin(job.Tables)
	probePeriod := r.session.probePeriod(ctx)
	for _, in := range r.inputs {
		in.probePeriod = probePeriod
	}
	err := r.take(ctx, job)
	if ctx.Err() != nil {
		return io.EOF // whoever runs the task next reads these records again
	}
	for i, in := range r.inputs {
		if !in.Relayed {
			job.Status[i] = in.status
			job.CaughtUp[i] = in.caughtUp
		}
	}
	job.Last = r.ended
	r.busy = len(job.Runs) > 0
	return err
}

func (r *reader) take(ctx context.Context, job *task.Job) error {
	if !r.exhausted() && (r.gate.Paused() || r.session.ahead(ctx)) {
		for _, in := range r.inputs {
			in.status = task.Reading // what is not looked at is not known to be idle
		}
		wait.For(ctx, parkedPause)
		return nil
	}
	err := r.fill(ctx, job)
	if err == nil && len(job.Runs) == 0 {
		r.ended = r.exhausted()
		if r.ended {
			return r.gate.CatchUp(ctx)
		}
		r.await(ctx)
		err = r.fill(ctx, job)
	}
	if err != nil || len(job.Runs) == 0 {
		return err
	}
	var probed event.Time
	for _, in := range r.inputs {
		probed = max(probed, in.probed)
	}
	return r.gate.AwaitLogs(ctx, probed)
}

func (r *reader) fill(ctx context.Context, job *task.Job) error {
	if r.receiver != nil {
		return r.receiver.Fill(ctx, job)
	}
	return r.merge.Fill(ctx, job)
}

// exhausted reports that the task has been given all that this run is to read.
func (r *reader) exhausted() bool {
	if r.receiver != nil {
		return r.receiver.Exhausted()
	}
	return !slices.ContainsFunc(r.inputs, func(in *input) bool { return !in.Ended() })
}

// await returns when an input may have records, or it is time to let time pass.
func (r *reader) await(ctx context.Context) {
	s, pause := r.session, idlePause
	switch {
	case r.busy || r.gate.Parked() > 0 || s.UntilEnd:
		pause = parkedPause
	case s.id.stage.Timed || s.id.stage.SendsWatermarks:
		pause = min(timedPause, max(r.inputs[0].probePeriod, parkedPause))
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

func (r *reader) close() (err error) {
	for _, in := range r.inputs {
		err = errors.Join(err, in.close())
	}
	return err
}
