package features

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/fifo"
	"example.com/garnish/internal/task/operator"
)

// ErrUnfinished is the error of a live run whose state has events that wait for the end of a finite one.
var ErrUnfinished = errors.New("it holds the events of a finite run that did not finish; run that again to its end, or discard them with --reset")

// disorder returns how far an event of a finite run may be behind one that reached the
// step before it. It is NeverLate if that is not known, and 0 where nothing is to wait for it.
func (s *Step) disorder() time.Duration {
	p := s.env.Pipeline
	before := config.StepsBefore(p, s.owner)
	timed := slices.ContainsFunc(p.Inputs, func(in config.Input) bool { return config.Timed(p, &in) })
	switch {
	case s.env.Finite == nil:
		return 0
	case !timed && !slices.ContainsFunc(before, config.Retimes):
		return 0
	case slices.ContainsFunc(before, mayReorder), mayBeOvertaken(before):
		return config.NeverLate
	}
	return s.env.Finite.Disorder
}

// lastHorizon returns the horizon that a finite run will end with, or NoTime. Up to there
// nothing need be kept for stragglers, since the run knows of all its own. An event with an
// id may be answered at the earlier time of a history row, so ids rule that out.
func (s *Step) lastHorizon() event.Time {
	if s.env.Finite == nil || len(s.id) > 0 || s.disorder() == config.NeverLate {
		return event.NoTime
	}
	return operator.Behind(s.env.Finite.Newest, s.env.MaxLateLimit())
}

// mayReorder reports whether a step may emit events in another order, or with other times, than it got them.
func mayReorder(s config.Step) bool {
	waits := s.Hold != nil || s.Join != nil && s.Join.Wait != nil
	return waits || s.Window != nil || s.Pair != nil || s.Sequence != nil || s.Process != nil || config.Retimes(s)
}

// mayBeOvertaken reports steps that lead into a branch, which events may enter both before and after one that delays them.
func mayBeOvertaken(before []config.Step) bool {
	delays := func(s config.Step) bool { return s.Features != nil || s.Rules != nil || s.Call != nil }
	isExit := func(s config.Step) bool { return config.IsExit(&s) }
	return slices.ContainsFunc(before, isExit) && slices.ContainsFunc(before, delays)
}

// sequencer is the instance of a finite run whose events may be out of order. It counts
// each as it arrives, and spools it. The front of the spool is answered once no event
// with an earlier time can follow, which is at the end if the disorder is not known.
//
// So the features are those of the sorted events, though nothing is sorted, and
// events leave in the order in which they came.
type sequencer struct {
	*instance
	spool       *fifo.Queue
	maxDisorder time.Duration
	newest      event.Time // of the events of this run
	answering   bool       // Advance has emitted the front, and Process has yet to take it

	entryBytes, detailBytes []byte
	frontKey                []byte // of the event that is being answered
}

func newSequencer(in *instance, spool *fifo.Queue) *sequencer {
	return &sequencer{instance: in, spool: spool, maxDisorder: in.disorder(), newest: event.NoTime}
}

// The kinds of entry in the spool.
const (
	countedEntry   = iota // detail: for each group its number, the place, and whether it was added
	pastLimitEntry        // likewise
	skippedEntry
	routedEntry // detail: the name of the output
)

// The times that an entry starts with. It is answered once the floor has reached the
// first. The others are as they were when it arrived.
const (
	dueTime = iota
	floorTime
	watermarkTime
	horizonTime
	entryTimes
)

// entry is an event in the spool. The rest follows its times in this order, with detail as a field.
type entry struct {
	due    event.Time
	kind   uint64
	detail []byte
	event  []byte
}

// frontTime returns one of the front's times. If the spool is empty that is MaxTime, which holds nothing back.
func (q *sequencer) frontTime(which int) event.Time {
	if q.spool.Len() == 0 {
		return event.MaxTime
	}
	stored := q.spool.Front()
	at, _ := cutTime(stored[min(which*timeBytes, len(stored)):])
	return at
}

func (q *sequencer) front() (e entry) {
	stored := q.spool.Front()
	e.due, _ = cutTime(stored)
	e.kind, stored = wire.CutUvarint(stored[min(entryTimes*timeBytes, len(stored)):])
	e.detail, e.event = wire.CutField(stored)
	return e
}

func (q *sequencer) push(e *event.Event, due event.Time, kind byte, detail []byte) {
	stored := q.entryBytes[:0]
	for _, at := range [...]event.Time{due, q.floor(), q.ctx.Watermark, q.ctx.Horizon} {
		stored = wire.AppendFixed(stored, at)
	}
	q.entryBytes = e.AppendStored(wire.AppendField(append(stored, kind), detail))
	q.spool.Push(q.entryBytes)
	e.Fate = event.Dropped
}

// floor returns a time that no event still to arrive is before.
func (q *sequencer) floor() event.Time {
	if q.ctx.Final {
		return event.MaxTime
	}
	return operator.Behind(q.newest, q.maxDisorder)
}

// earliestUnanswered returns a time that no event in the spool, or still to arrive, is before.
func (q *sequencer) earliestUnanswered() event.Time { return min(q.frontTime(floorTime), q.floor()) }

// Process implements operator.Instance.
func (q *sequencer) Process(e *event.Event) {
	switch {
	case q.answering:
		q.answering = false
		q.answerFront(e)
	case q.waiting.hasReleased: // it has waited since a run that was live
		q.instance.Process(e)
	case e.Note == nil:
		q.Pass(e)
	default:
		q.countAndSpool(e)
	}
}

// Pass implements operator.Sequencer.
func (q *sequencer) Pass(e *event.Event) {
	switch {
	case q.spool.Len() == 0:
	case e.Fate == event.Routed:
		q.detailBytes = append(q.detailBytes[:0], q.env.Pipeline.Outputs[e.Output].Name...)
		q.push(e, event.NoTime, routedEntry, q.detailBytes)
	default:
		q.push(e, event.NoTime, skippedEntry, nil)
	}
}

func (q *sequencer) countAndSpool(e *event.Event) {
	q.warm(e)
	n := noteOf(e)
	a := q.arrive(e, n.key)
	q.newest = max(q.newest, a.at)
	q.readRow(e, n, a.at)
	q.loadHeadAt(n.key, n.head)
	q.count(e, n.id, min(a.horizon, q.earliestUnanswered()))
	q.storeHead()

	places, due := q.appendPlaces(q.detailBytes[:0], a.at)
	q.detailBytes = places
	if a.pastLimit {
		q.push(e, due, pastLimitEntry, places)
	} else {
		q.push(e, due, countedEntry, places)
	}
}

// appendPlaces appends where each group has counted an event of some time. It can be answered at due.
func (in *instance) appendPlaces(dst []byte, at event.Time) (places []byte, due event.Time) {
	for _, g := range in.groups {
		at = max(at, g.current.at)
		dst = appendFlag(g.current.appendTo(binary.AppendUvarint(dst, g.Number)), g.added)
	}
	return dst, at
}

// recall gives the groups those places again. One that an edit has added since has not counted the event.
func (in *instance) recall(places []byte, due event.Time) {
	for _, g := range in.groups {
		g.current = endOf(due)
		g.added = false
	}
	for rest := places; len(rest) > 0; {
		var number uint64
		var p place
		var added bool
		number, rest = wire.CutUvarint(rest)
		p, rest = cutPlace(rest)
		added, rest = cutFlag(rest)
		for _, g := range in.groups {
			if g.Number == number {
				g.current = p
				g.added = added
			}
		}
	}
}

// Advance implements operator.Instance. Keys expire only while the horizon is behind all that is unanswered.
func (q *sequencer) Advance(out *event.Batch) (worked bool, err error) {
	q.spool.Settle()
	if q.spool.Len() > 0 && (q.spool.Tried() || q.frontTime(dueTime) <= q.floor()) {
		return true, q.emit(q.front(), out.Add())
	}
	if q.earliestUnanswered() < q.ctx.Horizon {
		return false, nil
	}
	return q.instance.Advance(out)
}

func (q *sequencer) emit(front entry, e *event.Event) error {
	if err := q.waiting.restorer.Restore(e, front.event); err != nil {
		e.Fate = event.Dropped
		return err
	}
	switch {
	case q.spool.Tried():
		q.uncount(front, e)
	case front.kind == routedEntry:
		q.route(e, string(front.detail))
	case front.kind != skippedEntry:
		q.holdFront(e)
	}
	q.answering = e.Fate == event.Held
	if q.answering {
		q.spool.Try()
	} else {
		q.spool.Pop()
	}
	return nil
}

// holdFront needs no more than the key of an event that has been counted, unless it may be a guest.
func (q *sequencer) holdFront(e *event.Event) {
	var hasKey bool
	q.frontKey, hasKey = q.AppendKey(q.frontKey[:0], e)
	switch {
	case q.reviser != nil:
		if err := q.hold(e, q.ctx.Tables.Lookup); err != nil {
			e.Fail(err)
		}
	case hasKey:
		e.Fate = event.Held
	}
}

func (q *sequencer) route(e *event.Event, name string) {
	output := q.env.Output(name)
	if output < 0 {
		e.Fail(fmt.Errorf("the event was on its way to output %s, which the pipeline no longer has", name))
		return
	}
	e.Route(output)
}

// answerFront pops the front, so that stays if the event fails further on.
func (q *sequencer) answerFront(e *event.Event) {
	front := q.front()
	if q.reviser != nil {
		q.readRow(e, noteOf(e), front.due)
	}
	q.loadHead(q.frontKey)
	q.recall(front.detail, front.due)
	features := q.answer(e, front.kind == pastLimitEntry)
	if q.reviser != nil { // a guest has come and gone
		q.storeHead()
	}
	q.spool.Pop()
	if err := q.put(e, features); err != nil {
		e.Fail(err)
	}
}

// uncount takes an event that has failed out of the features of those behind it.
func (q *sequencer) uncount(front entry, e *event.Event) {
	e.Fate = event.Dropped
	key, _ := q.AppendKey(nil, e)
	q.loadHead(key)
	q.recall(front.detail, front.due)
	q.removeCurrent()
	q.storeHead()
}

func (in *instance) removeCurrent() {
	for _, g := range in.groups {
		if g.added {
			g.remove(g.current)
		}
	}
}

// Flush implements operator.Flusher.
func (q *sequencer) Flush() {
	q.instance.Flush()
	q.spool.Flush()
}

// Parked implements operator.Buffer.
func (q *sequencer) Parked() int64 { return q.spool.Len() + q.waiting.count }

// Full implements operator.Buffer. Only more input drains the spool.
func (*sequencer) Full() bool { return false }

// Watermark implements operator.Buffer. Later steps find an event no later than if it had not waited.
func (q *sequencer) Watermark() event.Time { return q.frontTime(watermarkTime) }

// Horizon implements operator.HorizonHolder, to the same end.
func (q *sequencer) Horizon() event.Time { return q.frontTime(horizonTime) }
