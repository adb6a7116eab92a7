package process

import (
	"bytes"
	"cmp"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state"
)

// A sweep's cursor is stored as nothing before its first key, and then as a mark and:
//
//	';'   a field with lastByGroup, and last
//	':'   lastByGroup. In the state's formats 1 and 2, keys were in order of their groups
const (
	cursorMark        = ';'
	groupedCursorMark = ':'
)

// A cursor is how far a sweep has come. Each key is nil if there is none.
type cursor struct {
	last []byte
	// lastByGroup is how far the sweep had come before an upgrade.
	lastByGroup []byte
}

func readCursor(stored []byte) (c cursor) {
	switch {
	case len(stored) == 0:
	case stored[0] == groupedCursorMark:
		c.lastByGroup = stored[1:]
	default:
		c.lastByGroup, c.last = wire.CutField(stored[1:])
	}
	return c
}

func (c cursor) stored() []byte {
	return append(wire.AppendField([]byte{cursorMark}, c.lastByGroup), c.last...)
}

// wasVisited reports whether the sweep had come to the last key before an upgrade.
func (c cursor) wasVisited() bool {
	if c.lastByGroup == nil {
		return false
	}
	byGroup := cmp.Compare(state.KeyGroup(c.last), state.KeyGroup(c.lastByGroup))
	return cmp.Or(byGroup, bytes.Compare(c.last, c.lastByGroup)) <= 0
}
