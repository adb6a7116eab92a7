package memtable

import (
	"bytes"

	"example.com/garnish/internal/base/prefetch"
)

// The entries of a slot form a splay tree. Most have one entry or a few, and the one
// that was used last is at the root, where it can be fetched ahead.

// slotOf returns the slot that has this hash, or the empty one that would take it.
func (t *Table) slotOf(hash uint32) *uint64 { return &t.slots[t.indexOf(hash)] }

// lookUp is slotOf with every entry in its slot.
func (t *Table) lookUp(hash uint32) *uint64 {
	if len(t.unlinked) > 0 {
		t.linkAppended()
	}
	return t.slotOf(hash)
}

func (t *Table) linkAppended() {
	for i, id := range t.unlinked {
		if i+WarmAhead < len(t.unlinked) {
			t.WarmSlot(t.At(t.unlinked[i+WarmAhead]).hash)
		}
		if e := t.At(id); e.left == appended {
			e.left = None
			t.link(id, e, t.Key(e))
		}
	}
	t.unlinked = t.unlinked[:0]
}

func (t *Table) indexOf(hash uint32) uint32 {
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for t.slots[i] != 0 && uint32(t.slots[i]>>32) != hash {
		i = (i + 1) & mask
	}
	return i
}

func setRoot(slot *uint64, hash uint32, root ID) { *slot = uint64(hash)<<32 | uint64(root) }

// link makes a new entry the root of its slot's tree.
func (t *Table) link(id ID, e *Entry, key []byte) {
	slot := t.slotOf(e.hash)
	if *slot == 0 {
		setRoot(slot, e.hash, id)
		t.taken++
		if 8*t.taken > 5*len(t.slots) {
			t.growSlots()
		}
		return
	}
	root, comparison := t.splay(ID(*slot), key)
	old := t.At(root)
	if comparison < 0 {
		e.left, e.right = old.left, root
		old.left = None
	} else {
		e.left, e.right = root, old.right
		old.right = None
	}
	setRoot(slot, e.hash, id)
}

func (t *Table) unlink(id ID, e *Entry) {
	index := t.indexOf(e.hash)
	slot := &t.slots[index]
	if ID(*slot) != id {
		t.splay(ID(*slot), t.Key(e))
	}
	root := e.right
	if e.left != None {
		root, _ = t.splay(e.left, t.Key(e))
		t.At(root).right = e.right
	}
	if root == None {
		t.vacate(index)
	} else {
		setRoot(slot, e.hash, root)
	}
}

// vacate empties a slot, and moves up those that had probed past it.
func (t *Table) vacate(hole uint32) {
	mask := uint32(len(t.slots) - 1)
	for i := (hole + 1) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		home := uint32(t.slots[i] >> 32)
		if (i-home)&mask >= (i-hole)&mask {
			t.slots[hole] = t.slots[i]
			hole = i
		}
	}
	t.slots[hole] = 0
	t.taken--
}

func (t *Table) growSlots() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	prefetch.HugePages(t.slots)
	t.grew(len(old) * slotBytes)
	for _, slot := range old {
		if slot != 0 {
			*t.slotOf(uint32(slot >> 32)) = slot
		}
	}
}

// splay brings a key's entry, or else a neighbour of it, to the root of a tree. It
// returns that root, and how the key compares with it.
func (t *Table) splay(root ID, key []byte) (_ ID, comparison int) {
	var less, greater ID // the trees of what has been passed
	lessEnd, greaterEnd := &less, &greater
	e := t.At(root)
	comparison = bytes.Compare(key, t.Key(e))
	for comparison < 0 && e.left != None || comparison > 0 && e.right != None {
		var child ID
		if comparison < 0 {
			child = e.left
		} else {
			child = e.right
		}
		c := t.At(child)
		next := bytes.Compare(key, t.Key(c))
		switch {
		case comparison < 0 && next < 0 && c.left != None:
			e.left, c.right = c.right, root
			*greaterEnd, greaterEnd = child, &c.left
			root = c.left
		case comparison > 0 && next > 0 && c.right != None:
			e.right, c.left = c.left, root
			*lessEnd, lessEnd = child, &c.right
			root = c.right
		case comparison < 0:
			*greaterEnd, greaterEnd = root, &e.left
			root = child
		default:
			*lessEnd, lessEnd = root, &e.right
			root = child
		}
		e = t.At(root)
		comparison = next
		if root != child {
			comparison = bytes.Compare(key, t.Key(e))
		}
	}
	*lessEnd, *greaterEnd = e.left, e.right
	e.left, e.right = less, greater
	return root, comparison
}
