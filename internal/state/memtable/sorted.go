package memtable

import (
	"bytes"
	"iter"
	"slices"

	"example.com/garnish/internal/base/keysort"
)

// A sort takes eight times the memory of its IDs, so a large table is sorted in pieces.
const (
	maxPieces    = 8
	minPieceSize = 1 << 19
)

func (t *Table) sortLimit() int { return max(t.count/maxPieces+1, minPieceSize) }

func (t *Table) sort(ids []ID) {
	isSorted := slices.IsSortedFunc(ids, func(a, b ID) int { return bytes.Compare(t.keyOf(a), t.keyOf(b)) })
	if !isSorted {
		keysort.Sort(ids, t.keyOf)
	}
}

// Sorted yields the entries that have a flag, in order of their keys. The caller
// must have taken that flag from those that it removed.
func (t *Table) Sorted(flag Flags) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		pieces := t.sortedPieces(flag)
		for len(pieces) > 0 {
			least := 0
			for i := 1; i < len(pieces); i++ {
				if bytes.Compare(t.keyOf(pieces[i][0]), t.keyOf(pieces[least][0])) < 0 {
					least = i
				}
			}
			if !yield(pieces[least][0]) {
				return
			}
			pieces[least] = pieces[least][1:]
			t.WarmList(pieces[least])
			if len(pieces[least]) == 0 {
				pieces = slices.Delete(pieces, least, least+1)
			}
		}
	}
}

func (t *Table) sortedPieces(flag Flags) [][]ID {
	ids := make([]ID, 0, t.count)
	for id := None + 1; id < t.end; id++ {
		if t.At(id).Flags&flag != 0 {
			ids = append(ids, id)
		}
	}
	pieces := slices.Collect(slices.Chunk(ids, t.sortLimit()))
	for _, piece := range pieces {
		t.sort(piece)
	}
	return pieces
}
