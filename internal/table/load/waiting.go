package load

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/json"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table"
)

// A change with placeholders needs the row as it was. That may be in a partition
// that has not been read so far: under another primary key, or from before the topic
// gained partitions. Such a change waits in the table's notes, and the later ones of
// its row wait behind it, until the values come or every partition has been read.

// queue is the bounds of a row's waiting changes.
type queue struct {
	first, end int64
	partition  int32
}

// waitingChange is a record as a note holds it.
type waitingChange struct {
	JSON      []byte
	Message   *event.Message
	Tombstone bool
	Time      event.Time
	Place     event.Place
	Order     order
}

// handedOver stands in a handover whose create came first, and needed nothing of it.
var handedOver = []byte("{}")

func (l *ledger) handoverName(oldID, newID []byte, o order) []byte {
	return l.arena.Keep(append(event.AppendSized(appendNumbers(l.arena.Tail(), o.Position), oldID), newID...))
}

func (l *ledger) partitionName(o order) []byte {
	return l.arena.Keep(appendNumbers(l.arena.Tail(), int64(o.Partition)))
}

// bequeath keeps a deleted row for the create that may be the other half of the change.
func (l *ledger) bequeath(c *change, raw []byte) {
	last := entry{order: c.order, key: c.id, raw: raw, json: raw}
	l.setNote(lastDeleteNote, l.partitionName(c.order), l.arena.Keep(last.appendTo(l.arena.Tail())))
	if c.newKey == nil {
		return
	}
	name := l.handoverName(c.id, c.newKey, c.order)
	switch {
	case l.note(handoverNote, name) != nil:
		l.setNote(handoverNote, name, nil)
	case len(raw) == 0:
		l.setNote(handoverNote, name, handedOver)
	default:
		l.setNote(handoverNote, name, raw)
	}
	if l.state.Waiting > 0 {
		l.woken = append(l.woken, bytes.Clone(c.newKey))
	}
}

// predecessor returns the row that a create had under its old primary key, if the
// delete of that has been read.
func (l *ledger) predecessor(c *change) (raw []byte, found bool) {
	if c.oldKey != nil {
		if raw := l.note(handoverNote, l.handoverName(c.oldKey, c.id, c.order)); raw != nil {
			return raw, true
		}
	}
	last := decodeEntry(l.note(lastDeleteNote, l.partitionName(c.order)))
	sameChange := last.order.Position == c.order.Position || !l.partitioned
	return last.raw, last.exists && sameChange && (c.oldKey == nil || bytes.Equal(c.oldKey, last.key))
}

// inherit returns what a create takes its missing values from, and ends its handover.
func (l *ledger) inherit(c *change) []byte {
	if c.oldKey == nil && !c.partial {
		return nil
	}
	raw, found := l.predecessor(c)
	if c.oldKey != nil {
		var mark []byte
		if !found {
			raw = l.rawOf(l.entry(c.oldKey))
			mark = handedOver
		}
		l.setNote(handoverNote, l.handoverName(c.oldKey, c.id, c.order), mark)
		return raw
	}
	if !found {
		return nil
	}
	return raw
}

// lacksValues reports whether a partition that is behind may have what a change needs.
func (l *ledger) lacksValues(c *change) bool {
	handsOver := c.op == opDelete && c.newKey != nil
	if !l.partitioned || !c.partial && !handsOver {
		return false
	}
	if c.op == opCreate {
		_, found := l.predecessor(c)
		return !found && c.oldKey != nil
	}
	old := l.entry(c.id)
	return !old.exists || old.order.Partition != c.order.Partition && !c.order.precedes(old.order)
}

func (l *ledger) queueOf(id []byte) queue {
	r := noteReader(l.note(queueNote, id))
	if r == nil {
		return queue{}
	}
	return queue{r.number(), r.number(), int32(r.number())}
}

func (l *ledger) setQueue(id []byte, q queue) {
	var value []byte
	if q.first < q.end {
		value = appendNumbers(nil, q.first, q.end, int64(q.partition))
	}
	l.setNote(queueNote, id, value)
}

func (l *ledger) waitingName(id []byte, number int64) []byte {
	return l.arena.Keep(append(appendNumbers(l.arena.Tail(), number), id...))
}

// mustWait reports whether a change cannot be applied yet, and has then queued it.
func (l *ledger) mustWait(c *change) bool {
	if !l.partitioned || c.id == nil {
		return false
	}
	var q queue
	if l.state.Waiting > 0 {
		q = l.queueOf(c.id)
	}
	behindOthers := q.first < q.end && q.partition == c.order.Partition
	if !behindOthers && !l.lacksValues(c) {
		return false
	}
	if q.first == q.end {
		q.partition = c.order.Partition
	}
	r := c.record
	stored, err := json.Marshal(waitingChange{r.JSON, r.Message, r.Tombstone, r.Time, c.place, c.order})
	l.err = cmp.Or(l.err, err)
	l.setNote(waitingNote, l.waitingName(c.id, q.end), stored)
	q.end++
	l.setQueue(c.id, q)
	l.state.Waiting++
	return true
}

func (l *ledger) resumeWoken() {
	for len(l.woken) > 0 {
		last := len(l.woken) - 1
		id := l.woken[last]
		l.woken = l.woken[:last]
		l.resume(id, 0)
	}
}

func (l *ledger) waitingAt(id []byte, number int64) (w waitingChange) {
	l.err = cmp.Or(l.err, json.Unmarshal(l.note(waitingNote, l.waitingName(id, number)), &w))
	return w
}

// resume applies a row's waiting changes until one still lacks values. The one that
// was read as number forced goes on without them.
func (l *ledger) resume(id []byte, forced int64) {
	for l.err == nil {
		l.reset()
		q := l.queueOf(id)
		if q.first == q.end {
			return
		}
		w := l.waitingAt(id, q.first)
		e := l.batch.Add()
		e.Place = w.Place
		var c change
		ok := l.rows.readChange(&c, e, &source.Record{JSON: w.JSON, Message: w.Message, Tombstone: w.Tombstone, Time: w.Time})
		c.order = w.Order
		if ok && c.order.Number != forced && l.lacksValues(&c) {
			l.overdue.add(id, c.order)
			return
		}
		l.setNote(waitingNote, l.waitingName(id, q.first), nil)
		q.first++
		l.setQueue(id, q)
		l.state.Waiting--
		if ok {
			l.apply(&c)
		}
	}
}

// release applies the first so many changes that were read, wherever they still
// wait, since all that came before them has been read by now. The oldest go first,
// as they may have what the others wait for.
func (l *ledger) release(w *table.Writer, state *ledgerState, changes int64) ([]intake.Rejection, error) {
	l.begin(w, state)
	l.partitioned = true
	l.lagging = false
	l.overdue = &overdueList{changes: changes}
	defer func() { l.overdue = nil }()
	for name := range w.Notes([]byte{queueNote}) {
		l.reset()
		id := bytes.Clone(name[1:])
		l.overdue.add(id, l.waitingAt(id, l.queueOf(id).first).Order)
	}
	for l.overdue.Len() > 0 && l.err == nil {
		next := heap.Pop(l.overdue).(sharer)
		l.resume(next.id, next.order.Number)
		l.resumeWoken()
	}
	l.releaseTruncates(changes)
	if state.Unshown {
		state.Unshown = false
		for name := range w.Notes([]byte{unshownNote}) {
			l.reset()
			w.SetNote(name, nil)
			l.showTop(entry{key: name[1:]})
		}
	}
	return l.bad, l.err
}

// overdueList is a heap of the first waiting change of each row, oldest first.
type overdueList struct {
	changes int64 // those that were read later are left out
	heads   []sharer
}

func (o *overdueList) add(id []byte, at order) {
	if o != nil && at.Number <= o.changes {
		heap.Push(o, sharer{id, at})
	}
}

func (o *overdueList) Len() int           { return len(o.heads) }
func (o *overdueList) Less(i, j int) bool { return o.heads[i].order.compare(o.heads[j].order) < 0 }
func (o *overdueList) Swap(i, j int)      { o.heads[i], o.heads[j] = o.heads[j], o.heads[i] }
func (o *overdueList) Push(head any)      { o.heads = append(o.heads, head.(sharer)) }

func (o *overdueList) Pop() any {
	last := o.heads[len(o.heads)-1]
	o.heads = o.heads[:len(o.heads)-1]
	return last
}
