package load

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/event"
)

// Several of the database's rows may have one slot in a table: a key or, where
// versions move, a key and a time. The table has the one that was changed last.
//
// A slot's sharers that were read in order are a doubly linked list, newest first.
// Those that were read after a later one are a heap in the shape of a binary trie:
// each lies on the path that the hash of its identity spells, so it is found, added
// and removed in O(log n) steps. Every link and every node is a note.
type sharer struct {
	id    []byte // nil for none
	order order
}

// The list starts at one node, and the heap at the next. The children of n are 2n and 2n+1.
const listNode, heapNode = 0, 1

// neighbours are those of a sharer in the list. One that has none has no note of them.
type neighbours struct {
	newer []byte
	older sharer
}

func (l *ledger) slotOf(e entry) []byte {
	if !e.moves {
		return l.arena.Keep(append(append(l.arena.Tail(), e.key...), 0))
	}
	return l.arena.Keep(append(binary.BigEndian.AppendUint64(append(l.arena.Tail(), e.key...), uint64(e.time)), 1))
}

func (l *ledger) nodeName(slot []byte, node uint64) []byte {
	return l.arena.Keep(append(binary.AppendUvarint(l.arena.Tail(), node), slot...))
}

func (l *ledger) sharerAt(slot []byte, node uint64) sharer {
	return decodeSharer(l.note(sharerNote, l.nodeName(slot, node)))
}

func (s sharer) appendTo(dst []byte) []byte {
	if s.id == nil {
		return dst
	}
	return append(s.order.appendTo(dst), s.id...)
}

func decodeSharer(r noteReader) sharer {
	if len(r) == 0 {
		return sharer{}
	}
	order := r.order()
	return sharer{id: r, order: order}
}

func (l *ledger) setSharer(slot []byte, node uint64, s sharer) {
	l.setNote(sharerNote, l.nodeName(slot, node), l.arena.Keep(s.appendTo(l.arena.Tail())))
}

func (l *ledger) linkName(slot, id []byte) []byte {
	return l.arena.Keep(append(event.AppendSized(l.arena.Tail(), id), slot...))
}

func (l *ledger) neighboursOf(slot, id []byte) neighbours {
	r := noteReader(l.note(linkNote, l.linkName(slot, id)))
	newer := r.bytes()
	return neighbours{newer, decodeSharer(r)}
}

func (l *ledger) setNeighbours(slot, id []byte, n neighbours) {
	var value []byte
	if len(n.newer) > 0 || n.older.id != nil {
		value = l.arena.Keep(n.older.appendTo(event.AppendSized(l.arena.Tail(), n.newer)))
	}
	l.setNote(linkNote, l.linkName(slot, id), value)
}

// isLater reports whether s was changed after another sharer. Any is later than none.
func (s sharer) isLater(other sharer) bool {
	return s.id != nil && (other.id == nil || s.order.compare(other.order) > 0)
}

func (l *ledger) addSharer(slot []byte, s sharer) {
	first := l.sharerAt(slot, listNode)
	if !s.isLater(first) {
		l.addToHeap(slot, s)
		return
	}
	if first.id != nil {
		l.setNeighbours(slot, first.id, neighbours{s.id, l.neighboursOf(slot, first.id).older})
		l.setNeighbours(slot, s.id, neighbours{older: first})
	}
	l.setSharer(slot, listNode, s)
}

// removeSharer reports whether the sharer held the slot.
func (l *ledger) removeSharer(slot, id []byte) bool {
	wasTop := bytes.Equal(l.topSharer(slot).id, id)
	own := l.neighboursOf(slot, id)
	switch {
	case len(own.newer) > 0:
		l.setNeighbours(slot, own.newer, neighbours{l.neighboursOf(slot, own.newer).newer, own.older})
	case bytes.Equal(l.sharerAt(slot, listNode).id, id):
		l.setSharer(slot, listNode, own.older)
	default:
		l.removeFromHeap(slot, id)
		return wasTop
	}
	if own.older.id != nil {
		l.setNeighbours(slot, own.older.id, neighbours{own.newer, l.neighboursOf(slot, own.older.id).older})
	}
	l.setNeighbours(slot, id, neighbours{})
	return wasTop
}

func (l *ledger) topSharer(slot []byte) sharer {
	first := l.sharerAt(slot, listNode)
	top := l.sharerAt(slot, heapNode)
	if top.isLater(first) {
		return top
	}
	return first
}

// topOf returns the entry of the row that holds a slot, if one does.
func (l *ledger) topOf(slot []byte) entry {
	if top := l.topSharer(slot); top.id != nil {
		return l.entry(top.id)
	}
	return entry{}
}

func childOf(node uint64, depth int, id []byte) uint64 { return 2*node + xxh3.Hash(id)>>depth&1 }

func (l *ledger) addToHeap(slot []byte, s sharer) {
	for node, depth := uint64(heapNode), 0; s.id != nil; depth++ {
		if there := l.sharerAt(slot, node); s.isLater(there) {
			l.setSharer(slot, node, s)
			s = there
		}
		node = childOf(node, depth, s.id)
	}
}

func (l *ledger) removeFromHeap(slot, id []byte) {
	node := uint64(heapNode)
	for depth := 0; ; depth++ {
		there := l.sharerAt(slot, node)
		if there.id == nil {
			return
		}
		if bytes.Equal(there.id, id) {
			break
		}
		node = childOf(node, depth, id)
	}
	for hole := node; ; {
		child := 2 * hole
		heir := l.sharerAt(slot, 2*hole)
		if right := l.sharerAt(slot, child+1); right.isLater(heir) {
			child, heir = child+1, right
		}
		l.setSharer(slot, hole, heir)
		if heir.id == nil {
			return
		}
		hole = child
	}
}
