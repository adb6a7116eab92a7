package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/gate"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

// How long a task with nothing to read sleeps before it lets time pass.
const (
	parkedPause = 10 * time.Millisecond // rows and deadlines may release events
	timedPause  = 100 * time.Millisecond
	idlePause   = 500 * time.Millisecond
)

// minHeadBytes is the least that is read at once of a partition that is merged with many.
const minHeadBytes = 16 << 10

// reader is the input of a session's driver.
type reader struct {
	session    *session
	inputs     []*input
	partitions []*partition // of all inputs, as the task numbers them
	gate       *gate.Gate
	// Jobs are filled by merge in the first stage, and by receiver in the others.
	merge    *merge.Merge
	receiver *exchange.Receiver
	ends

	checked *inputTopics // the last that outgrown has seen
	grown   bool         // reading has ended, so that the task can start again with more partitions
	ended   bool
	busy    bool // the last job had records
}

// openReader returns the partitions as the task sees them.
func (s *session) openReader(inputs []*input) (partitions []task.Partition, err error) {
	s.gate = gate.Gate{Tables: withShards(s.tables, s.shards), Live: true, Input: fmt.Sprint(s.id, ": input"), Log: s.Log}
	r := &reader{session: s, inputs: inputs, gate: &s.gate, busy: true}
	s.reader = r
	for _, in := range inputs {
		in.log = s.Log
		in.cluster = s.Cluster
		from := s.saved.Inputs[in.key].positions(len(in.numbers))
		if err := in.open(s.stop, from); err != nil {
			return nil, err
		}
		for i, number := range in.numbers {
			seen := in.Partition
			seen.Name = partitionName(in.watermarkName(), i, number)
			seen.Position = from[i]
			partitions = append(partitions, seen)
			r.partitions = append(r.partitions, &partition{input: in, index: i, next: from[i].Offset})
		}
	}
	r.ends = s.newEnds(r.partitions)
	if s.id.stage.Index == 0 {
		r.openMerge(partitions)
	} else {
		r.openReceiver(partitions[0])
	}
	return partitions, nil
}

func (r *reader) openMerge(partitions []task.Partition) {
	s := r.session
	r.merge = merge.New(s.Chain.Env.Layout, min(s.ChunkBytes, max(s.ChunkBytes/len(partitions), minHeadBytes)))
	r.merge.InTurn = len(r.inputs) == 1 && !r.inRounds // nothing depends on the order among one topic's partitions
	for i, p := range r.partitions {
		r.merge.Add(merge.Partition{Intake: p.input.Intake, ByTimestamp: p.input.ByTimestamp, From: partitions[i].Position, Read: p.Read})
	}
}

func (r *reader) openReceiver(partition task.Partition) {
	s, stage := r.session, r.session.id.stage
	r.receiver = exchange.NewReceiver(exchange.ReceiverConfig{
		Log:         r.partitions[0],
		From:        partition.Position,
		Senders:     s.saved.Senders,
		Ordered:     stage.Previous.SendsWatermarks,
		IdleLease:   s.idleLease(),
		BufferBytes: int(max(s.BufferBytes/int64(stage.Tasks), minBufferBytes)),
		ChunkBytes:  s.ChunkBytes,
	})
}

// idleLease is the longest that the news of a sender's last probe may take to be renewed.
func (s *session) idleLease() time.Duration {
	return 3*quietProbePeriod + 2*time.Duration(s.id.stage.Index)*s.CommitInterval
}

// Fill gives a job records, or nothing but the news that time has passed.
func (r *reader) Fill(ctx context.Context, job *task.Job) error {
	r.grown = !r.ended && r.outgrown()
	if r.ended || r.grown {
		return io.EOF
	}
	r.gate.Tables.Pin(job.Tables)
	err := r.take(ctx, job)
	if ctx.Err() != nil {
		return io.EOF // whoever runs the task next reads these records again
	}
	r.busy = len(job.Runs) > 0
	job.Last = r.ended
	if r.receiver != nil {
		return err
	}
	for i, p := range r.partitions {
		job.Status[i] = p.status
		job.CaughtUp[i] = p.caughtUp
	}
	if r.busy {
		r.session.traffic.note(time.Now())
	}
	return err
}

func (r *reader) take(ctx context.Context, job *task.Job) error {
	if !r.exhausted() && (r.gate.Paused() || r.session.ahead(ctx)) {
		for _, p := range r.partitions {
			p.status = task.Reading // what is not looked at is not known to be idle
		}
		r.session.pace.NoteCaughtUp() // others may be waiting for its commit
		wait.For(ctx, parkedPause)
		return nil
	}
	if err := r.probeBesideBacklog(ctx); err != nil {
		return err
	}
	err := r.fill(ctx, job)
	if err == nil && len(job.Runs) == 0 {
		r.ended = r.exhausted()
		if r.ended {
			return r.gate.CatchUp(ctx)
		}
		if err := r.awaitRecords(ctx); err != nil {
			return err
		}
		err = r.fill(ctx, job)
	}
	if err != nil || len(job.Runs) == 0 {
		return err
	}
	return r.gate.AwaitLogs(ctx, event.TimeOf(r.moved))
}

func (r *reader) fill(ctx context.Context, job *task.Job) (err error) {
	if r.receiver != nil {
		err = r.receiver.Fill(ctx, job)
	} else {
		err = r.merge.Fill(ctx, job)
	}
	if r.isCaughtUp(job) {
		r.session.pace.NoteCaughtUp()
	}
	return err
}

// isCaughtUp goes by the senders' marks where there are any. A later stage comes to the
// end of its topic after each of their commits, however far behind they are.
func (r *reader) isCaughtUp(job *task.Job) bool {
	if previous := r.session.id.stage.Previous; previous != nil && previous.SendsWatermarks {
		return job.CaughtUp[0].Add(r.session.idleLease()) >= realtime.Now()
	}
	_, all := r.atEnds()
	return all
}

// exhausted reports that the task has been given all that this run is to read.
func (r *reader) exhausted() bool {
	if r.receiver != nil {
		return r.receiver.Exhausted()
	}
	return !slices.ContainsFunc(r.partitions, func(p *partition) bool { return !p.Ended() })
}

// pause returns how long to wait for records before letting time pass.
func (r *reader) pause(probePeriod time.Duration) time.Duration {
	s := r.session
	switch {
	case r.busy || r.gate.Parked() > 0 || s.UntilEnd || s.id.stage.corrects():
		return parkedPause
	case !s.id.stage.Timed && !s.id.stage.SendsWatermarks:
		return idlePause
	case probePeriod < timedPause:
		return max(probePeriod, parkedPause)
	}
	// Waking up is most of what a quiet task costs, so all do it together, ahead of their commits.
	return s.untilTick(time.Now().Add(parkedPause), timedPause)
}

func (r *reader) close() (err error) {
	for _, in := range r.inputs {
		err = errors.Join(err, in.close())
	}
	return err
}
