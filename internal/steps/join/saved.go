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

// A join's state is full of positions in one task's queues, so it cannot be
// moved piece by piece. It leaves as events, and each is parked again.

// Parked is a waiting event, apart from any task.
type Parked struct {
	Event []byte // as Event.AppendStored writes it
	Since waitqueue.Moment
	// Due is when its table's delay is over, or NoTime if it waits for a row.
	Due event.Time
	// OrderLine and KeyLine name its lines for keep_order and max_per_key.
	OrderLine, KeyLine []byte
	// Superseded says that it has lost its place in KeyLine, and is about to leave.
	Superseded bool
}

// Buffer is the parked events of one join in one task, while that is not running.
type Buffer struct{ waiter *waiter }

// IsBuffer reports whether a space of unknown origin holds a join's events.
func IsBuffer(space *state.Space) bool {
	return waitqueue.Stored(space, missesName) || waitqueue.Stored(space, delayedName)
}

// OpenBuffer opens the space with a name. The join may be nil: events that are
// added without it are not indexed, so every change in the table looks them up.
func OpenBuffer(join operator.Stateful, store *state.Store, name string) (*Buffer, error) {
	if join == nil {
		join = &waiting{Join: new(Join), layout: new(event.Layout)}
	}
	instance, err := join.Open(&operator.Context{Store: store, Space: store.Space(name)})
	if err != nil {
		return nil, err
	}
	return &Buffer{waiter: instance.(*waiter)}, nil
}

// Len returns the number of events.
func (b *Buffer) Len() int64 { return b.waiter.Parked() }

// Err returns the first error in reading or writing.
func (b *Buffer) Err() error { return cmp.Or(b.waiter.misses.Err(), b.waiter.delayed.Err()) }

// Missing yields the events that wait for a row, oldest first. Each is valid until the next.
func (b *Buffer) Missing() iter.Seq2[Parked, error] {
	return func(yield func(Parked, error) bool) {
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

// Delayed is like Missing, for the events that wait for their table's delay.
func (b *Buffer) Delayed() iter.Seq2[Parked, error] {
	return func(yield func(Parked, error) bool) {
		for timer := range b.waiter.ctx.Space.Entries(state.TimerEntry) {
			parked := Parked{}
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

func readParked(queue *waitqueue.Queue, p waitqueue.Position, due event.Time) (Parked, error) {
	item := queue.Read(p)
	order, rest, orderOK := event.CutSized(item.Data)
	key, stored, keyOK := event.CutSized(rest)
	if !orderOK || !keyOK {
		return Parked{}, cmp.Or(queue.Err(), errDamaged)
	}
	return Parked{Event: stored, Since: item.Parked, Due: due, OrderLine: order, KeyLine: key}, queue.Err()
}

// Add parks an event behind all others. e is parked.Event, restored.
func (b *Buffer) Add(e *event.Event, parked Parked) error {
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

func (b *Buffer) addDelayed(item waitqueue.Item, parked Parked) {
	w := b.waiter
	p := w.delayed.Append(item, nil)
	w.timers.Set(parked.Due, nil, binary.BigEndian.AppendUint64(nil, uint64(p)), nil)
	if len(parked.OrderLine) > 0 {
		w.lines.push(parked.OrderLine, p)
		w.lines.setDue(parked.OrderLine, max(parked.Due, w.lines.due(parked.OrderLine)))
	}
}

// addMissing wakes the events that the lookups at a task's start would not.
func (b *Buffer) addMissing(e *event.Event, item waitqueue.Item, parked Parked) {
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

// Flush puts all that has been added in the store.
func (b *Buffer) Flush() { b.waiter.Flush() }
