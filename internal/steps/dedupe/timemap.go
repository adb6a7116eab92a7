package dedupe

import (
	"iter"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// A timeMap is the pieces of each key that have one name and a time.
type timeMap struct {
	space  *state.Space
	name   []byte
	prefix []byte // with room for a time
}

func newTimeMap(space *state.Space, name []byte) timeMap {
	return timeMap{space, name, slices.Grow(append(slices.Clone(name), elementMark), wire.Int64Bytes)}
}

// piece returns a name that is valid until the next.
func (m timeMap) piece(at event.Time) []byte { return wire.AppendOrdered(m.prefix, at) }

func (m timeMap) get(key []byte, at event.Time) []byte { return m.space.Get(key, m.piece(at)) }

func (m timeMap) set(key []byte, at event.Time, value []byte) { m.space.Set(key, m.piece(at), value) }

// delete also deletes the count that earlier formats kept under the map's name.
func (m timeMap) delete(key []byte, at event.Time) {
	for _, piece := range [...][]byte{m.piece(at), m.name} {
		if m.space.Get(key, piece) != nil {
			m.space.Delete(key, piece)
		}
	}
}

// from yields a key's times that are not before one, in order, with their values.
func (m timeMap) from(key []byte, first event.Time) iter.Seq2[event.Time, []byte] {
	return func(yield func(event.Time, []byte) bool) {
		for rest, value := range m.space.PiecesWithin(key, m.piece(first), len(m.prefix)) {
			if len(rest) == wire.Int64Bytes && !yield(wire.ReadOrdered[event.Time](rest), value) {
				return
			}
		}
	}
}
