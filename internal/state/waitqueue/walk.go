package waitqueue

import (
	"iter"

	"example.com/garnish/internal/state"
)

// Stored reports whether a space keeps a queue with items under name.
func Stored(space *state.Space, name byte) bool {
	return space.Local().Get([]byte{name, kindHeader}) != nil
}

// Positions yields the position of every item, oldest first.
func (q *Queue) Positions() iter.Seq[Position] { return q.PositionsFrom(0) }

// PositionsFrom is Positions, but for those before from.
func (q *Queue) PositionsFrom(from Position) iter.Seq[Position] {
	return func(yield func(Position) bool) {
		for p, more := q.seek(from, false); more && yield(p); p, more = q.seek(p+1, false) {
			if q.Err() != nil {
				return
			}
		}
	}
}
