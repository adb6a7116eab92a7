package features

import (
	"bytes"
	"encoding/binary"
	"math"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// noLimit has deletePieces do all its work at once.
const noLimit = math.MaxInt

// head is the one stored value that every event of a key reads and writes; format.go
// has its layout. An instance has one key's loaded at a time: these fields, and a part
// in each of its groups.
//
// Loading changes nothing in the store, and changes are lost unless storeHead follows.
// What is loaded points into the store's memory, so it is void after a commit.
type head struct {
	locator  state.Locator
	latest   event.Time // of the key's events, but for any far in the future; NoTime if it has no state
	hasTimer bool       // a cleanup is set for it
	retired  []uint64   // the groups that it has and the plan no longer does
}

// loadHead makes a key the current one.
func (in *instance) loadHead(key []byte) {
	in.locatorBytes = state.AppendLocator(in.locatorBytes[:0], key, headPiece)
	in.loadHeadAt(key, in.locatorBytes)
}

// loadHeadAt is loadHead for a key whose head has been located.
func (in *instance) loadHeadAt(key []byte, locator state.Locator) {
	in.arena.Reset()
	in.key = key
	in.locator = locator
	in.decodeHead(in.space.GetAt(locator))
}

// decodeHead takes nil for a key with no state.
func (in *instance) decodeHead(stored []byte) {
	latest, rest := cutTime(stored)
	hasTimer, rest := wire.CutUvarint(rest)
	in.latest = latest
	in.hasTimer = hasTimer != 0
	in.retired = in.retired[:0]

	// The plan's groups and the stored ones are both in order of number.
	// Since an edit of the pipeline, either may have some that the other lacks.
	unread := in.groups
	for len(rest) > 0 {
		var number uint64
		var part []byte
		number, rest = wire.CutUvarint(rest)
		part, rest = wire.CutField(rest)
		for len(unread) > 0 && unread[0].Number < number {
			unread[0].read(nil)
			unread = unread[1:]
		}
		if len(unread) > 0 && unread[0].Number == number {
			unread[0].read(part)
			unread = unread[1:]
		} else {
			in.retired = append(in.retired, number)
		}
	}
	for _, g := range unread {
		g.read(nil)
	}
}

// storeHead writes the current key's head back, and deletes its retired groups.
func (in *instance) storeHead() {
	var hasTimer byte
	if in.hasTimer {
		hasTimer = 1
	}
	stored := wire.AppendFixed(in.headBytes[:0], in.latest)
	stored = append(stored, hasTimer)
	for _, g := range in.groups {
		if g.lastRank == 0 {
			continue // it has had no event of this key
		}
		stored = binary.AppendUvarint(stored, g.Number)
		start := len(stored)
		stored = append(stored, make([]byte, usualLengthBytes)...)
		stored = endField(g.appendTo(stored), start)
	}
	in.headBytes = stored
	in.space.SetAt(in.locator, stored)
	for _, number := range in.retired {
		in.deletePieces(groupPrefix(number), noLimit)
	}
}

// deletePieces deletes up to limit of the current key's pieces that have a prefix,
// and reports whether that was all of them.
func (in *instance) deletePieces(prefix []byte, limit int) (done bool) {
	in.cuts.forget(in.key, allSeries)
	in.tallies.forget(in.key)
	in.recents.forget(in.key)
	deleted := 0
	for piece := range in.space.Pieces(in.key, prefix) {
		if !bytes.HasPrefix(piece, prefix) {
			break
		}
		if deleted == limit {
			return false
		}
		in.space.Delete(in.key, piece)
		deleted++
	}
	return true
}

// deleteAllPieces is deletePieces for all of the key but its head.
func (in *instance) deleteAllPieces(limit int) (done bool) {
	hasPieces := len(in.retired) > 0
	for _, g := range in.groups {
		hasPieces = hasPieces || g.hasPieces()
	}
	if !hasPieces {
		return true // most keys are only a head, and are spared the scan
	}
	return in.deletePieces([]byte{groupPiece}, limit)
}
