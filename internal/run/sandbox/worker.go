package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// worker is one task. It is its driver's input, committer and transport, and its receiver's log.
type worker struct {
	cluster *Cluster
	stage   *stage
	number  int32
	senders exchange.Senders // as of the last commit, so that they outlive a crash

	store    *state.Store
	driver   *driver.Driver
	receiver *exchange.Receiver // nil in the first stage
	job      *driver.Job

	// These are for the next job.
	deliveries []delivery
	final      bool
}

func (w *worker) open(chain *task.Chain) (err error) {
	c := w.cluster
	w.store, err = c.db.Task(w.stage.Index*MaxTasks + int(w.number))
	if err != nil {
		return err
	}
	partitions := c.Inputs
	if previous := w.stage.Previous; previous != nil {
		partitions = []task.Partition{w.stage.Partition()}
		w.senders.Expect(previous.Tasks)
		// The inbox has the order in which the test sent the events, which they keep.
		w.receiver = exchange.NewReceiver(exchange.ReceiverConfig{Log: w, Senders: w.senders, IdleLease: math.MaxInt64})
	}
	w.driver = driver.New(driver.Config{
		Chain:      chain,
		Stage:      w.stage.Stage,
		Number:     w.number,
		Store:      w.store,
		Input:      w,
		Committer:  w,
		Receiver:   w.receiver,
		Transport:  w,
		ChunkBytes: chunkBytes,
		Hurry:      func(int) {},
	})
	if err := w.driver.Start(partitions); err != nil {
		return err
	}
	w.job = w.driver.NewJob()
	for _, history := range w.driver.Task().Histories() {
		history.Owns = func(key []byte) bool { return w.stage.OwnerOf(key) == w.number }
		if err := w.load(history); err != nil {
			return fmt.Errorf("%w (loading the history of %s)", err, history.Link.Name)
		}
	}
	return nil
}

// run takes the task through one job, which may be empty. The next stage then hears
// how it stands, as it would if a commit followed.
func (w *worker) run(deliveries []delivery, final bool) error {
	c := w.cluster
	w.deliveries = deliveries
	w.final = final
	if err := w.driver.Step(context.Background(), w.job, c.now); err != nil {
		return err
	}
	if w.full() {
		c.Chain.Env.Warner.Warnf("paused", "input is paused: a wait buffer is full (max_bytes)")
	}
	return w.driver.SendMarks(context.Background())
}

func (w *worker) full() bool { return w.driver.Task().Full() }

func (w *worker) parked() int64 {
	if w.driver == nil || w.driver.Task() == nil {
		return 0
	}
	return w.driver.Task().Counts().Parked
}

// passed reports that the task is through with a record, in a way that can be committed.
func (w *worker) passed(d delivery) bool {
	return w.driver.Task().Positions()[d.partition].Offset >= d.record.End && w.store.Err() == nil
}

// Fill implements driver.Input.
func (w *worker) Fill(ctx context.Context, job *task.Job) error {
	c := w.cluster
	c.Tables.Pin(job.Tables)
	for i := range job.Tables.CurrentAsOf {
		job.Tables.CurrentAsOf[i] = c.now
	}
	if w.receiver != nil {
		job.Chunk.Size = math.MaxInt // the inbox counts on one job taking all its deliveries
		if err := w.receiver.Fill(ctx, job); err != nil {
			return err
		}
	} else {
		w.fillFromInputs(job)
	}
	job.Final = w.final
	job.Last = true // nothing is put off until a later job, since none may come
	for i := range job.Status {
		if w.final {
			job.Status[i] = task.Ended
		}
	}
	return nil
}

func (w *worker) fillFromInputs(job *task.Job) {
	for i := range job.Status {
		if len(w.stage.inbox) == 0 {
			job.Status[i] = task.CaughtUp
			job.CaughtUp[i] = w.cluster.now
		}
	}
	if len(w.deliveries) > 0 {
		partition := w.deliveries[0].partition
		w.deliver(&job.Chunk)
		job.Runs = append(job.Runs, task.Run{Partition: partition, Start: job.Chunk.Start})
	}
}

func (w *worker) deliver(chunk *source.Chunk) {
	first := w.deliveries[0]
	chunk.Start = source.Position{Origin: first.origin, Offset: first.record.End - 1}
	for _, d := range w.deliveries {
		chunk.Records = append(chunk.Records, d.record)
	}
	w.deliveries = nil
}

// Read implements exchange.Log.
func (w *worker) Read(_ context.Context, chunk *source.Chunk) (got bool, err error) {
	if len(w.deliveries) == 0 {
		return false, nil
	}
	chunk.Reset()
	w.deliver(chunk)
	return true, nil
}

// Seek implements exchange.Log. A receiver that keeps no order has no cause to.
func (*worker) Seek(context.Context, source.Position) error { return errors.ErrUnsupported }

// Ended implements exchange.Log.
func (*worker) Ended() bool { return false }

// Write implements driver.Committer.
func (w *worker) Write(_ context.Context, job *task.Job, _ bool) error {
	outputs := w.cluster.outputs
	for i := range outputs {
		for line := range connector.Batch(job.Outputs[i].Data).All() {
			outputs[i] = append(outputs[i], bytes.Clone(line))
		}
	}
	return nil
}

// Send implements exchange.Transport.
func (w *worker) Send(_ context.Context, records []exchange.Record) error {
	next := w.cluster.stages[w.stage.Index+1]
	for _, r := range records {
		next.push(delivery{
			task:   r.Task,
			origin: next.Topic,
			isMark: exchange.IsMark(r.Value),
			record: source.Record{Raw: bytes.Clone(r.Value), Message: noMessage, Line: next.end},
		})
	}
	return nil
}

// noMessage has a record count as one of a topic, and not as a gap.
var noMessage = new(event.Message)

// Pending implements driver.Committer. The watermark is always worth committing here.
func (*worker) Pending() bool { return true }

// Commit implements driver.Committer. Positions are not kept: an inbox drops what has been read.
func (w *worker) Commit(_ context.Context, checkpoint driver.Checkpoint) error {
	w.senders = slices.Clone(checkpoint.Senders)
	if !w.store.Dirty() {
		return nil
	}
	return w.store.Commit(true)
}
