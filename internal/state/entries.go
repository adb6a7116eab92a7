package state

import (
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
)

// EntryKind tells the three things apart that a space holds.
type EntryKind byte

// The kinds of entries.
const (
	KeyedEntry EntryKind = kindKeyed
	TimerEntry EntryKind = kindTimer
	LocalEntry EntryKind = kindLocal
)

// An Entry is one thing that a space holds, apart from any task. A timer has its
// tag in Piece and its payload in Value.
type Entry struct {
	Kind              EntryKind
	Key, Piece, Value []byte
	Queue             byte
	At                event.Time
}

// Entries yields the entries of one kind, in their stored order. Each is valid
// until the next. The loop may change the store, and commit.
func (sp *Space) Entries(kind EntryKind) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, r := range sp.store.regionsOf(sp.id) {
			if r.kind == byte(kind) && !r.entries(yield) {
				return
			}
		}
	}
}

// entries reports whether it came to the end.
func (r *region) entries(yield func(Entry) bool) bool {
	c := r.scanAll(nil)
	defer c.close()
	var key, copied []byte
	for stored, value := c.next(); stored != nil; stored, value = c.next() {
		entry, ok := r.cutEntry(key[:0], stored)
		if !ok {
			r.store.failDamaged(stored)
			return false
		}
		key = entry.Key
		copied = append(slices.Grow(copied[:0], 1), value...)
		entry.Value = copied
		if !yield(entry) {
			return false
		}
	}
	return true
}

// cutEntry takes a stored key apart, appending the key to dst.
func (id regionID) cutEntry(dst, stored []byte) (e Entry, ok bool) {
	e = Entry{Kind: EntryKind(id.kind), Queue: id.queue}
	switch e.Kind {
	case LocalEntry:
		e.Piece, ok = stored, true
	case KeyedEntry:
		e.Key, e.Piece, ok = cutEscaped(dst, stored)
	case TimerEntry:
		e.At, e.Key, e.Piece, ok = cutTimer(dst, stored)
	}
	return e, ok
}

// Put stores a copy of an entry.
func (sp *Space) Put(e Entry) {
	switch e.Kind {
	case KeyedEntry:
		sp.Set(e.Key, e.Piece, e.Value)
	case TimerEntry:
		sp.Timers(e.Queue).Set(e.At, e.Key, e.Piece, e.Value)
	case LocalEntry:
		sp.Local().Set(e.Piece, e.Value)
	}
}
