package join

import (
	"cmp"
	"encoding/binary"
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/task/operator"
)

// Export tells savepoints of joins. Their state is full of positions in one task's queues,
// so it cannot be moved piece by piece. It leaves as events, and each is parked again.
var Export = operator.Export{OpenBuffer: openBuffer, Recognizes: isBuffer}

// savedBuffer implements operator.SavedBuffer.
type savedBuffer struct{ waiter *waiter }

func isBuffer(space *state.Space) bool {
	return waitqueue.Stored(space, missesName) || waitqueue.Stored(space, delayedName)
}

// openBuffer opens the space with a name. The join may be nil: events that are
// added without it are not indexed, so every change in the table looks them up.
func openBuffer(join operator.Stateful, store *state.Store, name string) (operator.SavedBuffer, error) {
	if join == nil {
		join = &waiting{Join: new(Join), layout: new(event.Layout)}
	}
	instance, err := join.Open(&operator.Context{Store: store, Space: store.Space(name)})
	if err != nil {
		return nil, err
	}
	return &savedBuffer{waiter: instance.(*waiter)}, nil
}

func (b *savedBuffer) Len() int64 { return b.waiter.Parked() }

func (b *savedBuffer) Err() error { return cmp.Or(b.waiter.misses.Err(), b.waiter.delayed.Err()) }

func (b *savedBuffer) Missing() iter.Seq2[operator.SavedEvent, error] {
	return func(yield func(operator.SavedEvent, error) bool) {
		w := b.waiter
		for p := range w.misses.Positions() {
			parked, err := readParked(w.misses, p, event.NoTime)
			parked.Superseded = len(parked.KeyLine) > 0 && !w.lines.has(parked.KeyLine, p)
			if !yield(parked, err) {
				return
			}
		}
	}
}

func (b *savedBuffer) Delayed() iter.Seq2[operator.SavedEvent, error] {
	return func(yield func(operator.SavedEvent, error) bool) {
		for timer := range b.waiter.ctx.Space.Entries(state.TimerEntry) {
			parked := operator.SavedEvent{}
			err := errDamaged
			if len(timer.Piece) == 8 {
				parked, err = readParked(b.waiter.delayed, waitqueue.Position(binary.BigEndian.Uint64(timer.Piece)), timer.At)
			}
			if !yield(parked, err) {
				return
			}
		}
	}
}

func readParked(queue *waitqueue.Queue, p waitqueue.Position, due event.Time) (operator.SavedEvent, error) {
	item := queue.Read(p)
	order, rest, orderOK := event.CutSized(item.Data)
	key, stored, keyOK := event.CutSized(rest)
	if !orderOK || !keyOK {
		return operator.SavedEvent{}, cmp.Or(queue.Err(), errDamaged)
	}
	return operator.SavedEvent{Event: stored, Since: item.Parked, Due: due, OrderLine: order, KeyLine: key}, queue.Err()
}

func (b *savedBuffer) Add(e *event.Event, parked operator.SavedEvent) error {
	w := b.waiter
	lines := ticket{order: parked.OrderLine, key: parked.KeyLine}
	w.data = append(lines.appendTo(w.data[:0]), parked.Event...)
	item := waitqueue.Item{Time: e.Time, Parked: parked.Since, Data: w.data}
	if parked.Due != event.NoTime {
		b.addDelayed(item, parked)
	} else {
		b.addMissing(e, item, parked)
	}
	w.misses.Tidy()
	w.delayed.Tidy()
	return b.Err()
}

func (b *savedBuffer) addDelayed(item waitqueue.Item, parked operator.SavedEvent) {
	w := b.waiter
	p := w.delayed.Append(item, nil)
	w.timers.Set(parked.Due, nil, binary.BigEndian.AppendUint64(nil, uint64(p)), nil)
	if len(parked.OrderLine) > 0 {
		w.lines.push(parked.OrderLine, p)
		w.lines.setDue(parked.OrderLine, max(parked.Due, w.lines.due(parked.OrderLine)))
	}
}

// addMissing wakes the events that the lookups at a task's start would not.
func (b *savedBuffer) addMissing(e *event.Event, item waitqueue.Item, parked operator.SavedEvent) {
	w, indexed := b.waiter, b.waiter.scheme != ""
	if indexed {
		_, _ = w.findNeeds(e) // then it has no needs, and meets the error again when it leaves
	}
	p := w.misses.Append(item, w.needs)
	first := true
	if len(parked.OrderLine) > 0 {
		first = w.lines.push(parked.OrderLine, p).count == 1
	}
	if len(parked.KeyLine) > 0 && !parked.Superseded {
		w.lines.push(parked.KeyLine, p)
	}
	if parked.Superseded || indexed && first && len(w.needs) == 0 {
		w.misses.Wake(p)
	}
}

func (b *savedBuffer) Flush() { b.waiter.Flush() }
