package features

import (
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// An event that comes a ttl or more after the one before it starts its key afresh.
// Nothing is deleted for that, since a straggler may belong before the gap, or bridge
// it. The event is stored as a reset, which is taken back if the gap closes.

// gapSuffix tells such a reset from one of reset_when, which is only the event's rank.
const gapSuffix = 'g'

func (g *group) gapReset(p place) []byte {
	return g.arena.Keep(append(binary.AppendUvarint(g.arena.Tail(), p.rank), gapSuffix))
}

// followsGap knows of no gap after history rows that have no time.
func (g *group) followsGap(p place) bool {
	if g.ttl == 0 {
		return false
	}
	previous := g.events.timeBefore(p)
	return previous > event.MinTime && previous.Add(g.ttl) <= p.at
}

// mendGapAfter looks again at the event that follows a place where one has come or gone.
func (g *group) mendGapAfter(p place) {
	if g.ttl == 0 {
		return
	}
	next, columns, found := g.events.first(span{p, afterAll})
	if !found {
		return
	}
	reset := column(columns, g.resetColumn())
	_, suffix := wire.CutUvarint(reset)
	gap := g.followsGap(next)
	switch {
	case gap && reset == nil:
		g.setColumn(next, columns, g.resetColumn(), g.gapReset(next))
	case !gap && len(suffix) > 0 && !g.hidesPruned(next):
		g.setColumn(next, columns, g.resetColumn(), nil)
	}
}

// hidesPruned reports whether the reset at a place must stay, because a window without
// it would need events that are gone. Only an event past late_limit can close such a gap.
func (g *group) hidesPruned(reset place) bool {
	if !g.whole || g.events.gone == event.NoTime {
		return false
	}
	_, hasEarlier := g.lastReset(reset.previous())
	return !hasEarlier
}
