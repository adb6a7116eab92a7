package join

import (
	"bytes"
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/task/operator"
)

// The names of the queues in the step's state.
const (
	missesName  = 'w'
	delayedName = 'd'
)

// waiter is a waiting join within one task. This file takes events in,
// release.go lets them out, and delay.go has those that have not been joined yet.
//
// Whenever Advance has nothing to do, every event in misses either misses in the
// task's view of the table or is behind another in its line. So a new event that
// hits passes no older one that could have left.
type waiter struct {
	*waiting
	ctx     *operator.Context
	misses  *waitqueue.Queue
	delayed *waitqueue.Queue
	timers  *state.Timers // one for each delayed event
	lines   lines

	seen      table.View // the view that misses was last checked against
	hurriedAt event.Time
	passed    passedMarks
	uncount   func()
	// The rows of the events between these have been fetched ahead.
	warmedFrom, warmedTo waitqueue.Position

	// Memory that is used again and again.
	restorer event.Restorer
	changes  waitqueue.Changes
	own      scratch
	arena    event.Arena
	single   [1]*event.Event
	needs    []waitqueue.Need
	upcoming []table.Query
	keys     []byte
	ticket   ticket
	data     []byte
}

// Open implements operator.Stateful. It opens both queues whatever the settings
// are, since they may have been edited while events were parked.
func (w *waiting) Open(ctx *operator.Context) (operator.Instance, error) {
	misses, err := waitqueue.Open(ctx.Store, ctx.Space, missesName, w.scheme)
	if err != nil {
		return nil, err
	}
	delayed, err := waitqueue.Open(ctx.Store, ctx.Space, delayedName, "")
	if err != nil {
		return nil, err
	}
	return &waiter{
		waiting: w, ctx: ctx, misses: misses, delayed: delayed, timers: ctx.Space.Timers(delayedName),
		lines:     lines{space: ctx.Space},
		changes:   waitqueue.Changes{Locate: table.AppendPoint},
		hurriedAt: event.NoTime,
		passed:    passedMarks{confirmed: event.NoTime},
		uncount:   func() { w.tally.waited.Add(-1) },
		own:       scratch{elements: event.NewBatch(w.layout)},
	}, nil
}

func (w *waiter) view() table.View    { return w.ctx.Tables.Views[w.table.Number] }
func (w *waiter) current() event.Time { return w.ctx.Tables.CurrentAsOf[w.table.Number] }

// Parked implements operator.Buffer.
func (w *waiter) Parked() int64 { return w.misses.Len() + w.delayed.Len() }

// Full implements operator.Buffer. The event clock stands still while input is
// paused, so then a pause helps only events that wait for nothing but a probe.
func (w *waiter) Full() bool {
	return w.misses.Bytes()+w.delayed.Bytes() >= w.maxBytes && (!w.eventClock || w.delayed.Len() > 0 || w.overdue())
}

// Watermark implements operator.Buffer.
func (w *waiter) Watermark() event.Time { return min(w.misses.Watermark(), w.delayed.Watermark()) }

// Flush implements operator.Flusher.
func (w *waiter) Flush() {
	w.misses.Flush()
	w.delayed.Flush()
}

// Process implements operator.Instance.
func (w *waiter) Process(e *event.Event) {
	if w.delay == 0 && w.order == nil {
		w.ticket.order, w.ticket.key = w.ticket.order[:0], w.ticket.key[:0]
		w.park(e) // Apply can only have held it for missing in this very view
	} else if !w.putOff(e) {
		w.admit(e)
	}
}

// admit joins an event whose delay is over, or parks it.
func (w *waiter) admit(e *event.Event) {
	t := &w.ticket
	t.order = w.appendOrderLine(t.order[:0], orderLine, e)
	t.key = t.key[:0]
	if len(t.order) == 0 || w.lines.ends(t.order).count == 0 {
		w.joinOne(e, w.onMiss)
		if e.Fate != event.Held {
			return
		}
	}
	w.park(e)
}

func (w *waiter) park(e *event.Event) {
	if err := w.enqueue(e); err != nil {
		e.Fail(err)
	} else {
		e.Fate = event.Dropped
	}
}

func (w *waiter) joinOne(e *event.Event, p missMode) {
	w.single[0] = e
	w.joinWith(&w.own, w.view(), w.single[:], p)
}

// enqueue puts an event in misses, and in the lines that its ticket names.
func (w *waiter) enqueue(e *event.Event) error {
	if w.eventClock && w.misses.Bytes() >= w.maxBytes && !w.overdue() {
		return &event.FatalError{Err: fmt.Errorf(
			"the %d events that wait for table %s fill max_bytes (%d bytes), and with clock: event only more input can end their wait; raise max_bytes, shorten for, or set clock: wall",
			w.misses.Len(), w.table.Spec.Name, w.maxBytes)}
	}
	t := &w.ticket
	members, err := w.findNeeds(e)
	if err == nil && w.maxPerKey > 0 {
		t.key, err = w.appendKeyLine(t.key, members)
	}
	if err != nil {
		return err
	}
	p := w.misses.Append(w.itemOf(e), w.needs)
	w.tally.waited.Add(1)
	w.ctx.Store.OnRollback(w.uncount)
	if len(t.order) > 0 {
		w.lines.push(t.order, p)
	}
	if len(t.key) > 0 {
		// An event is superseded by being taken out of the line for its key.
		for line := w.lines.push(t.key, p); line.count > w.maxPerKey; {
			w.misses.Wake(line.first)
			line = w.lines.remove(t.key, line.first)
		}
	}
	return nil
}

func (w *waiter) itemOf(e *event.Event) waitqueue.Item {
	w.data = e.AppendStored(w.ticket.appendTo(w.data[:0]))
	return waitqueue.Item{Time: e.Time, Parked: w.moment(e), Data: w.data}
}

// findNeeds sets w.needs to every key of an event, even those that have a row
// now, since that may be gone when the rest have theirs. It returns what the
// keys were read from: the event, or its elements.
func (w *waiter) findNeeds(e *event.Event) (members []*event.Event, err error) {
	w.single[0] = e
	members, w.needs, w.keys = w.single[:], w.needs[:0], w.keys[:0]
	if w.each != nil {
		if err := w.loadElements(&w.own, e); err != nil {
			return nil, err
		}
		members = w.own.members
	}
	at, timed := w.versionTime(e)
	for _, member := range members {
		for way := range w.probes {
			start := len(w.keys)
			keyed := false
			w.keys, keyed = member.AppendKey(w.keys, w.probes[way].fields, w.table.Normalize)
			if keyed && timed {
				w.needs = append(w.needs, waitqueue.Need{Way: way, Key: w.keys[start:], At: at})
				w.needOtherSpellings(member)
			}
		}
	}
	return members, nil
}

// needOtherSpellings repeats the last need for each other key that its row may have.
func (w *waiter) needOtherSpellings(member *event.Event) {
	usual := w.needs[len(w.needs)-1]
	fields := w.probes[usual.Way].fields
	if !member.HasTwoKeys(fields) {
		return
	}
	for spelling := range event.Spellings(member.AppendValues(nil, fields), w.table.Normalize, member.Arena()) {
		if !bytes.Equal(spelling.Key, usual.Key) {
			w.needs = append(w.needs, waitqueue.Need{Way: usual.Way, Key: spelling.Key, At: usual.At})
		}
	}
}

// appendKeyLine appends the name of the line that max_per_key counts an event
// in: that of the first key that it waits for, if there is one.
func (w *waiter) appendKeyLine(dst []byte, members []*event.Event) ([]byte, error) {
	if err := w.ask(&w.own, w.view(), members, holdBack); err != nil {
		return dst, err
	}
	for i := range w.own.answers {
		if a := &w.own.answers[i]; a.held {
			return append(append(dst, keyLine, byte(a.way)), a.key...), nil
		}
	}
	return dst, nil
}

// appendOrderLine appends the name of a line for the event's keep_order value,
// if it has one.
func (w *waiter) appendOrderLine(dst []byte, kind byte, e *event.Event) []byte {
	if w.order != nil {
		if name, ok := event.AppendKey(append(dst, kind), e.Get(w.order), 0); ok {
			return name
		}
	}
	return dst
}

// ticket names the lines that an event was put in; an empty name is no line. It
// is stored before the event, so that the lines stay sound if settings are edited.
type ticket struct{ order, key []byte }

var errDamaged = errors.New("a parked event is damaged; restore the state folder from a copy")

func (t *ticket) appendTo(dst []byte) []byte {
	return event.AppendSized(event.AppendSized(dst, t.order), t.key)
}

// fetch reads a parked event into out, and its ticket into w.ticket.
func (w *waiter) fetch(queue *waitqueue.Queue, p waitqueue.Position, out *event.Batch) (*event.Event, error) {
	order, rest, orderOK := event.CutSized(queue.Read(p).Data)
	key, stored, keyOK := event.CutSized(rest)
	if err := queue.Err(); err != nil {
		return nil, err
	}
	if !orderOK || !keyOK {
		return nil, errDamaged
	}
	w.ticket.order = append(w.ticket.order[:0], order...)
	w.ticket.key = append(w.ticket.key[:0], key...)
	e := out.Add()
	return e, w.restorer.Restore(e, stored)
}
