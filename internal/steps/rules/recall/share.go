package recall

import (
	"encoding/binary"
	"errors"
	"slices"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/features"
)

// A shard's pieces of the task's own have names that start: kind(1) from(2) to(2).
// So those of several tasks can be pooled in a savepoint, and shared out again.
const (
	ledgerKind = 'L'
	plansKind  = 'P'
	rowsKind   = 'H'
	eventsKind = 'E'

	nameBytes = 5
)

var errOverlap = errors.New("it has the state of two runs for the same keys; start it afresh with --reset, or restore one savepoint")

func pieceName(kind byte, groups state.GroupRange) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16([]byte{kind}, uint16(groups.From)), uint16(groups.To))
}

// groupsOfPiece reports false for a piece that is no shard's.
func groupsOfPiece(piece []byte) (groups state.GroupRange, ok bool) {
	if len(piece) < nameBytes || !slices.Contains([]byte{ledgerKind, plansKind, rowsKind, eventsKind}, piece[0]) {
		return groups, false
	}
	return state.GroupRange{From: int(binary.BigEndian.Uint16(piece[1:])), To: int(binary.BigEndian.Uint16(piece[3:]))}, true
}

// usedOf returns those of a task's key groups that events can have. Without a key that is at most one.
func (s *Step) usedOf(groups state.GroupRange) (used state.GroupRange, ok bool) {
	if len(s.Fields) > 0 {
		return groups.Intersect(state.GroupRange{})
	}
	only := state.KeyGroup(nil)
	return groups.Intersect(state.GroupRange{From: only, To: only + 1})
}

// ShareOf is that of an operator.Divider. A shard that spans several tasks is copied to each, with its
// logs whole, under the name of that task's part of it.
func (s *Step) ShareOf(entry state.Entry, groups state.GroupRange) (share state.Entry, ok bool) {
	if entry.Kind != state.LocalEntry {
		return entry, groups.Has(features.KeyGroupOf(entry.Key))
	}
	saved, isOfShard := groupsOfPiece(entry.Piece)
	if !isOfShard {
		_, ok = s.usedOf(groups)
		return entry, ok
	}
	part, ok := saved.Intersect(groups)
	entry.Piece = append(pieceName(entry.Piece[0], part), entry.Piece[nameBytes:]...)
	return entry, ok
}

// storedShards returns the key groups of each shard that has a ledger, in order.
func storedShards(local *state.Local) (shards []state.GroupRange) {
	for piece := range local.Pieces([]byte{ledgerKind}) {
		groups, ok := groupsOfPiece(piece)
		if !ok || piece[0] != ledgerKind {
			break
		}
		shards = append(shards, groups)
	}
	return shards
}

// cover returns the stored shards, with new ones for the key groups that are used and that none has.
func cover(used state.GroupRange, stored []state.GroupRange) (shards []state.GroupRange, err error) {
	next := used.From
	for i, groups := range stored {
		if i > 0 && groups.From < stored[i-1].To {
			return nil, errOverlap
		}
		if next < groups.From {
			shards = append(shards, state.GroupRange{From: next, To: groups.From})
		}
		shards = append(shards, groups)
		next = groups.To
	}
	if next < used.To {
		shards = append(shards, state.GroupRange{From: next, To: used.To})
	}
	return shards, nil
}
