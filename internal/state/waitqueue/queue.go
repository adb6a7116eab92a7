// Package waitqueue is a queue for events that wait, kept wholly in a task's store.
//
// A key in the store for each event would cost more than all else that happens to
// it, so items are stored many to a page, in order of arrival (page.go). Which
// of them are still there is a bit each, held in memory (directory.go). An
// index of what they wait for finds those that a change concerns without
// reading any page (index.go, recheck.go, spans.go). The stored format is laid out in format.go.
package waitqueue

import (
	"errors"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// Position is an item's place in its queue. Older items have lesser positions.
// Positions start again once the queue has been flushed empty.
type Position uint64

// Item is one thing that waits.
type Item struct {
	Time   event.Time // the event's own, for Watermark
	Parked Moment
	Data   []byte
}

// Moment is an instant on both of a task's clocks. An item keeps when it was
// parked and no deadline, so the length of a wait and its clock can be edited.
type Moment struct{ Wall, Event event.Time }

// Need is a key whose row an item waits for.
type Need struct {
	Way int // which of its owner's ways to find a row
	Key []byte
	At  event.Time // the version wanted; MaxTime for the latest
}

// Queue holds items, each of them asleep or woken. Append and Remove change
// only memory, and are undone by the store's Rollback; Tidy and Flush write to
// the store. A rollback may leave more items woken, and never fewer.
//
// The first error sticks: from then on what is read means nothing.
type Queue struct {
	store  *state.Store
	local  *state.Local
	name   byte
	scheme uint64
	err    error

	directory
	index   index
	recheck recheck
	unsaved []*image // the pages that are not yet stored whole; the last is the tail
	saved   savedTail
	cache   []*image // stored pages, the last used first
	thinned []uint64 // pages that have lost most or all of their items
	changed bool     // since the last Flush

	nudged     []Position // woken by Wake, which is not forgotten at a restart
	nudgesKept int        // how many of them forgetNudges last left

	undo     []change // since the last Tidy
	undoLast func()
	piece    []byte
	buffer   []byte
	packed   []byte
}

// change is an Append or a Remove.
type change struct {
	position Position
	time     event.Time
	size     int
	appended bool
}

var errDamaged = errors.New("the stored queue of parked events is damaged; restore the state folder from a copy")

// Open returns the queue that a space keeps under name, with all its items
// asleep but those given to Wake. scheme says how needs are made. Items parked
// under another scheme are woken by every Recheck. With no scheme, items have no
// needs.
func Open(store *state.Store, space *state.Space, name byte, scheme string) (*Queue, error) {
	q := &Queue{store: store, local: space.Local(), name: name, scheme: hashScheme(scheme)}
	q.undoLast = q.undoChange
	q.clear()
	q.load()
	return q, q.Err()
}

func (q *Queue) clear() {
	q.directory = directory{}
	q.index = index{}
	q.saved = savedTail{}
	q.recheck.pending = false
	q.unsaved = []*image{{}}
	q.cache = nil
	q.nudged = nil
	q.nudgesKept = 0
}

// Err returns the first error of the store or the queue.
func (q *Queue) Err() error {
	if err := q.store.Err(); err != nil {
		return err
	}
	return q.err
}

func (q *Queue) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

// Len returns the number of items.
func (q *Queue) Len() int64 { return q.count }

// Bytes returns the size of the items as they are stored.
func (q *Queue) Bytes() int64 { return q.bytes }

// Append adds an item, asleep. It copies its arguments.
func (q *Queue) Append(item Item, needs []Need) Position {
	tail := q.tail()
	if tail.full() {
		tail = q.spareImage(tail.number + 1)
		q.unsaved = append(q.unsaved, tail)
	}
	p := tail.next()
	q.buffer = q.buffer[:0]
	for _, need := range needs {
		start := len(q.buffer)
		q.buffer = appendNeed(q.buffer, need)
		q.index.add(p, need, q.buffer[start:])
	}
	size := tail.add(item, q.buffer)
	q.enter(p, item.Time, size)
	q.index.count(p, 1)
	q.note(change{position: p, time: item.Time, size: size, appended: true})
	return p
}

// Read returns the item at p. Its Data is valid until the queue is next used.
func (q *Queue) Read(p Position) Item {
	item, _, ok := cutRecord(q.record(p))
	if !ok {
		q.fail(errDamaged)
	}
	return item
}

// Upcoming appends the first need of each woken item from p to the end of its page,
// and returns the position after that page. They are valid until the queue is
// next used.
func (q *Queue) Upcoming(needs []Need, p Position) (_ []Need, end Position) {
	woken := &q.page(p.page()).woken
	for slot := woken.next(p.slot()); slot < pageSlots; slot = woken.next(slot + 1) {
		_, encoded, _ := cutRecord(q.record(positionOf(p.page(), slot)))
		if need, _, ok := cutNeed(encoded); ok {
			needs = append(needs, need)
		}
	}
	return needs, positionOf(p.page()+1, 0)
}

// Remove takes away the item at p.
func (q *Queue) Remove(p Position) {
	record := q.record(p)
	if record == nil {
		return
	}
	at := recordTime(record)
	page := q.leave(p, at, len(record))
	q.index.count(p, -1)
	if page.thin() && (len(q.thinned) == 0 || q.thinned[len(q.thinned)-1] != p.page()) {
		q.thinned = append(q.thinned, p.page())
	}
	q.note(change{position: p, time: at, size: len(record)})
}

func (q *Queue) note(c change) {
	q.undo = append(q.undo, c)
	q.changed = true
	q.store.OnRollback(q.undoLast)
}

// undoChange leaves an appended item's needs in the index, where they can at
// worst wake the next item at that position for nothing.
func (q *Queue) undoChange() {
	c := q.undo[len(q.undo)-1]
	q.undo = q.undo[:len(q.undo)-1]
	if !c.appended {
		q.enter(c.position, c.time, c.size)
		q.index.count(c.position, 1)
		q.wake(c.position)
		return
	}
	q.leave(c.position, c.time, c.size)
	q.index.count(c.position, -1)
	q.tail().dropLast()
	if c.position.slot() == 0 && len(q.unsaved) > 1 {
		q.unsaved = q.unsaved[:len(q.unsaved)-1]
	}
}

// Wake wakes the item at p, for a reason that no Recheck would find.
func (q *Queue) Wake(p Position) {
	if q.has(p) {
		q.wake(p)
		q.nudged = append(q.nudged, p)
		q.changed = true
	}
}

// Watermark returns the least Time of any item, or MaxTime.
func (q *Queue) Watermark() event.Time { return q.minTime(q.minOnPage) }

func (q *Queue) minOnPage(number uint64, page *page) event.Time {
	earliest := event.MaxTime
	for slot := page.live.next(0); slot < pageSlots; slot = page.live.next(slot + 1) {
		if record := q.record(positionOf(number, slot)); record != nil {
			earliest = min(earliest, recordTime(record))
		}
	}
	return earliest
}

// Tidy hands the store what has grown too big for memory, and deletes what is
// no longer needed. Call it often, between units of work: it makes an undo point.
func (q *Queue) Tidy() {
	if len(q.undo) == 0 || q.Err() != nil {
		return
	}
	q.undo = q.undo[:0]
	q.storeFullPages()
	for _, number := range q.thinned {
		q.shrinkPage(number)
	}
	q.thinned = q.thinned[:0]
	q.tidyIndex()
	if len(q.nudged) > 2*q.nudgesKept { // no sooner, since millions may be woken at once
		q.forgetNudges()
	}
	q.store.Begin()
}

func (q *Queue) forgetNudges() {
	q.nudged = slices.DeleteFunc(q.nudged, func(p Position) bool { return !q.isWoken(p) })
	q.nudgesKept = len(q.nudged)
}

// Flush puts all of the queue in the store. An empty queue leaves nothing there.
func (q *Queue) Flush() {
	if !q.changed || q.Err() != nil {
		return
	}
	q.Tidy()
	q.storeGroups()
	if q.count == 0 {
		q.deleteFragments()
		q.local.Delete(q.pieceOf(kindHeader))
		q.clear()
	} else {
		q.storeFragment()
		q.forgetNudges()
		q.storeHeader()
	}
	q.changed = false
	q.store.Begin()
}
