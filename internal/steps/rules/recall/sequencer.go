package recall

import (
	"fmt"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/fifo"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/task/operator"
)

// sequencer is the instance of a finite run whose events may be out of order. It counts each as it
// arrives, and queues it. The front of the queue meets the rules once no event with an earlier time
// can follow. So the verdicts are those of the sorted events, which leave in the order in which they came.
type sequencer struct {
	*instance
	queue       *fifo.Queue
	maxDisorder time.Duration
	newest      event.Time // of the events of this run
	answering   bool       // Advance has emitted the front, and Process has yet to take it

	restorer           event.Restorer
	entryBytes, detail []byte
}

func newSequencer(in *instance, queue *fifo.Queue) *sequencer {
	return &sequencer{instance: in, queue: queue, maxDisorder: in.pool.Disorder(), newest: event.NoTime}
}

// The kinds of entry in the queue.
const (
	countedEntry   = iota // detail: its places
	pastLimitEntry        // likewise
	skippedEntry
	routedEntry // detail: the name of the output
)

// An entry is these times, its kind, its detail as a field, and the stored event. It is
// answered once the floor has reached the first. The others are as they were when it arrived.
const (
	dueTime = iota
	floorTime
	watermarkTime
	horizonTime
	entryTimes
)

// frontTime returns one of the front's times. If the queue is empty that is MaxTime, which holds nothing back.
func (q *sequencer) frontTime(which int) event.Time {
	front := q.queue.Front()
	if len(front) < entryTimes*timeBytes {
		return event.MaxTime
	}
	return wire.ReadFixed[event.Time](front[which*timeBytes:])
}

func (q *sequencer) front() (kind uint64, detail, stored []byte) {
	front := q.queue.Front()
	kind, stored = wire.CutUvarint(front[min(entryTimes*timeBytes, len(front)):])
	detail, stored = wire.CutField(stored)
	return kind, detail, stored
}

func (q *sequencer) push(e *event.Event, due event.Time, kind byte) {
	entry := q.entryBytes[:0]
	for _, at := range [...]event.Time{due, q.floor(), q.ctx.Watermark, q.ctx.Horizon} {
		entry = wire.AppendFixed(entry, at)
	}
	q.entryBytes = e.AppendStored(wire.AppendField(append(entry, kind), q.detail))
	q.queue.Push(q.entryBytes)
	e.Fate = event.Dropped
}

// floor returns a time that no event still to arrive is before.
func (q *sequencer) floor() event.Time {
	if q.ctx.Final {
		return event.MaxTime
	}
	return operator.Behind(q.newest, q.maxDisorder)
}

// earliestUnanswered returns a time that no event in the queue, or still to arrive, is before.
func (q *sequencer) earliestUnanswered() event.Time { return min(q.frontTime(floorTime), q.floor()) }

// Process implements operator.Instance.
func (q *sequencer) Process(e *event.Event) {
	switch {
	case q.answering:
		q.answering = false
		q.recall(e)
		q.queue.Pop()
		q.answer(e)
	case e.Note == nil:
		q.Pass(e)
	default:
		q.countAndQueue(e)
	}
}

// Pass implements operator.Sequencer.
func (q *sequencer) Pass(e *event.Event) {
	q.detail = q.detail[:0]
	switch {
	case q.queue.Len() == 0:
	case e.Fate == event.Routed:
		q.detail = append(q.detail, q.env.Pipeline.Outputs[e.Output].Name...)
		q.push(e, event.NoTime, routedEntry)
	default:
		q.push(e, event.NoTime, skippedEntry)
	}
}

func (q *sequencer) countAndQueue(e *event.Event) {
	a := q.arrive(e)
	q.newest = max(q.newest, a.At)
	a.Horizon = min(a.Horizon, q.earliestUnanswered())
	q.count(e, a)
	q.detail = q.detail[:0]
	for t := range q.answers.keyed {
		q.detail = t.AppendPlaces(q.detail)
	}
	q.store()
	if a.PastLimit {
		q.push(e, a.At, pastLimitEntry)
	} else {
		q.push(e, a.At, countedEntry)
	}
}

// recall loads the keys of the front, which has been held again.
func (q *sequencer) recall(e *event.Event) {
	kind, places, _ := q.front()
	at := q.frontTime(dueTime)
	q.answers.take(e, features.Arrival{At: at, PastLimit: kind == pastLimitEntry})
	for t, reading := range q.answers.keyed {
		t.Recall(e, reading, places, at)
	}
}

// Advance implements operator.Instance. Keys expire only while the horizon is behind all that is unanswered.
func (q *sequencer) Advance(out *event.Batch) (worked bool, err error) {
	q.queue.Settle()
	worked, err = q.prepare()
	switch {
	case worked:
		return true, err
	case q.queue.Len() > 0 && (q.queue.Tried() || q.frontTime(dueTime) <= q.floor()):
		return true, q.emit(out.Add())
	}
	mayExpire := q.earliestUnanswered() >= q.ctx.Horizon
	return mayExpire && q.keeper.Expire() || q.tidy(), nil
}

func (q *sequencer) emit(e *event.Event) error {
	kind, detail, stored := q.front()
	if err := q.restorer.Restore(e, stored); err != nil {
		e.Fate = event.Dropped
		return err
	}
	switch {
	case kind == routedEntry:
		q.route(e, string(detail))
	case kind == skippedEntry:
	case q.queue.Tried():
		q.uncount(e)
	default:
		q.Hold(e, q.demand, q.ctx.Tables.Lookup)
		q.answering = true
		q.queue.Try()
		return nil
	}
	q.queue.Pop()
	return nil
}

func (q *sequencer) route(e *event.Event, name string) {
	output := q.env.Output(name)
	if output < 0 {
		e.Fail(fmt.Errorf("the event was on its way to output %s, which the pipeline no longer has", name))
		return
	}
	e.Route(output)
}

// uncount takes an event that has failed out of the aggregates of those behind it.
func (q *sequencer) uncount(e *event.Event) {
	q.Hold(e, q.demand, q.ctx.Tables.Lookup)
	q.recall(e)
	for t := range q.answers.keyed {
		t.Uncount()
	}
	q.store()
	e.Fate = event.Dropped
}

// Flush implements operator.Flusher.
func (q *sequencer) Flush() {
	q.instance.Flush()
	q.queue.Flush()
}

// Parked implements operator.Buffer.
func (q *sequencer) Parked() int64 { return q.queue.Len() }

// Full implements operator.Buffer. Only more input drains the queue.
func (*sequencer) Full() bool { return false }

// Watermark implements operator.Buffer. Later steps find an event no later than if it had not waited.
func (q *sequencer) Watermark() event.Time { return q.frontTime(watermarkTime) }

// Horizon implements operator.HorizonHolder, to the same end.
func (q *sequencer) Horizon() event.Time { return q.frontTime(horizonTime) }
