package state

import (
	"iter"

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

// Entries yields the committed entries of one kind, in their stored order. Each
// is valid until the next. The loop may delete entries, and commit.
func (sp *Space) Entries(kind EntryKind) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		from := append(sp.store.spacePrefix(sp.id), byte(kind))
		prefixLen := len(from)
		disk := reader{store: sp.store, limit: appendLimit(nil, from)}
		disk.seek(from)
		var buffer []byte
		for stored, value := disk.first(from); stored != nil; stored, value = disk.first(from) {
			entry, ok := cutEntry(buffer[:0], kind, stored[prefixLen:])
			if !ok {
				sp.store.failDamaged(stored)
				return
			}
			buffer = entry.Key
			entry.Value = value
			from = append(append(from[:0], stored...), 0)
			if !yield(entry) {
				return
			}
		}
	}
}

// cutEntry takes apart what follows the kind in a stored key, appending the key to dst.
func cutEntry(dst []byte, kind EntryKind, rest []byte) (e Entry, ok bool) {
	e.Kind = kind
	switch {
	case kind == LocalEntry:
		e.Piece, ok = rest, true
	case kind == KeyedEntry:
		e.Key, e.Piece, ok = cutKeyed(dst, rest)
	case len(rest) > 0:
		e.Queue = rest[0]
		e.At, e.Key, e.Piece, ok = cutTimer(dst, rest[1:])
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
