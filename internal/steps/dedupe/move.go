package dedupe

import (
	"slices"

	"example.com/garnish/internal/data/event"
)

// Spans may lie where the settings no longer look: after an edit, an import, or an upgrade
// from the state's format 2, which had them all by key. They are moved before the first event.
// Where a span lies says all that is needed, so a run that stops halfway leaves no note.

// mover is how far that has come.
type mover struct {
	grids  []grid // that are yet to be emptied
	key    []byte // whose spans are next
	hasKey bool
	done   bool
}

func (in *instance) planMoves() {
	m := in.byTime
	for _, g := range append([]grid{m.current}, m.others...) {
		if !in.storesByTime || g.mask < m.current.mask {
			in.mover.grids = append(in.mover.grids, g)
		}
	}
	if in.storesByTime {
		in.mover.key, in.mover.hasKey = in.ctx.Space.FirstKey()
	}
}

// move moves a bounded number of spans.
func (in *instance) move() {
	m := &in.mover
	switch {
	case len(m.grids) > 0:
		emptied := in.moveFromGrid(m.grids[0])
		if emptied {
			in.byTime.others = slices.DeleteFunc(in.byTime.others, func(g grid) bool { return g == m.grids[0] })
			m.grids = m.grids[1:]
		}
	case m.hasKey:
		emptied := in.moveFromKey(m.key)
		if emptied {
			m.key, m.hasKey = in.ctx.Space.KeyAfter(m.key)
		}
	default:
		m.done = true
	}
}

func (in *instance) moveFromGrid(g grid) (emptied bool) {
	var spans []span
	for range maxEntriesAtOnce {
		entry, ok := g.queue.Pop(event.MaxTime)
		if !ok {
			return true
		}
		spans = readBucket(spans[:0], entry.Payload, g.times(entry.At))
		for _, s := range spans {
			if in.storesByTime {
				in.byTime.add(entry.Key, s)
			} else {
				in.byKey.add(entry.Key, s)
			}
		}
	}
	return false
}

// moveFromKey leaves the spans' cleanups, which find nothing when they are due.
func (in *instance) moveFromKey(key []byte) (emptied bool) {
	m := in.byKey
	moved := 0
	for end, stored := range m.earlier.from(key, event.NoTime) {
		if moved == maxEntriesAtOnce {
			return false
		}
		if s, ok := readSpan(stored); ok {
			in.byTime.add(key, s)
		}
		m.earlier.delete(key, end)
		moved++
	}
	m.loadLast(key, in.clock.Retire(key))
	if m.hasLast {
		in.byTime.add(key, m.last)
		m.space.Delete(key, lastPiece)
	}
	return true
}
