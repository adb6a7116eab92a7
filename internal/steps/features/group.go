package features

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
)

// idSlack is how much newer than its key's last history row an event is always
// looked for among those rows. Databases round times, or add their own.
const idSlack = 24 * time.Hour

// group is the features that share a series of events. After their columns,
// that series has one for resets and one for the ids of history rows.
type group struct {
	groupPlan
	pages
	events    *series
	distincts []*distinct
	windows   []*window
	operands  []int // by column: its aggregate's place in the set, or -1
	resets    fold  // of the column of resets
	pruned    fold  // of every column

	reach time.Duration // how far back a window starts, or for all time, ends
	// endless says that some window is all time, so what is pruned goes into the
	// base; and whole that some such window needs the events themselves.
	endless, whole bool
	resettable     bool

	loading, loaded, missed *mark

	// These belong to the current key.
	lastRank   uint64
	newest     event.Time
	historyEnd event.Time
}

func groupPrefix(number uint64) []byte { return binary.AppendUvarint([]byte{groupPiece}, number) }

// newGroup numbers the group's series from first on.
func newGroup(s *Step, plan groupPlan, w *workspace, first int) *group {
	g := &group{groupPlan: plan, pages: pages{workspace: w, prefix: groupPrefix(plan.Number)}, resettable: s.reset != nil}
	var functions []aggregate.Function
	for i, column := range plan.Columns {
		function := aggregate.Named(column.Fn)
		functions = append(functions, function)
		g.operands = append(g.operands, slices.IndexFunc(s.set, func(a aggregate.Aggregate) bool { return columnOf(a.Compute) == column }))
		if function == aggregate.Distinct {
			g.distincts = append(g.distincts, newDistinct(i, column.Over, &g.pages, first+1+len(g.distincts)))
		}
		if column.Dropped {
			continue
		}
		g.reach = max(g.reach, time.Duration(event.Time(column.Over).Add(column.Delay)))
		if column.Over == 0 {
			g.endless = true
			g.whole = g.whole || function == aggregate.List || function == aggregate.Distinct && g.resettable
		}
	}
	functions = append(functions, aggregate.Last, aggregate.Count)
	g.events = newSeries(&g.pages, first, functions)
	g.pruned = fold{functions: functions, summaries: make([]aggregate.Summary, len(functions)), zone: g.zone}
	g.resets = g.newFold(functions, 0, []int{g.resetColumn()})
	g.planWindows(functions)
	return g
}

func (g *group) resetColumn() int { return len(g.Columns) }
func (g *group) idColumn() int    { return len(g.Columns) + 1 }

// read takes the key's part from stored bytes; from none, an empty one.
func (g *group) read(stored []byte) {
	g.lastRank, stored = wire.CutUvarint(stored)
	g.lastPage, stored = wire.CutUvarint(stored)
	g.newest, stored = cutTime(stored)
	g.historyEnd, stored = cutTime(stored)
	stored = g.events.read(stored)
	for _, d := range g.distincts {
		stored = d.changes.read(stored)
	}
}

func (g *group) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, g.lastRank), g.lastPage)
	dst = g.events.appendTo(wire.AppendFixed(wire.AppendFixed(dst, g.newest), g.historyEnd))
	for _, d := range g.distincts {
		dst = d.changes.appendTo(dst)
	}
	return dst
}

// hasPieces reports whether the key may have more of the group than its head.
func (g *group) hasPieces() bool { return g.lastPage > 0 || len(g.distincts) > 0 }

// add adds an event, given the operand of each aggregate in the set. Only a
// history row has an id.
func (g *group) add(at event.Time, operands [][]byte, resets bool, id []byte) place {
	g.lastRank++
	p := place{at, g.lastRank}
	newest := at >= g.newest
	g.newest = max(g.newest, at)
	columns := g.arena.Tail()
	for _, i := range g.operands {
		if i < 0 {
			columns = wire.AppendField(columns, nil)
		} else {
			columns = wire.AppendField(columns, operands[i])
		}
	}
	var reset []byte
	if resets {
		reset = binary.AppendUvarint(nil, p.rank)
	}
	if resets || id != nil { // columns that are left off are null
		columns = wire.AppendField(wire.AppendField(columns, reset), id)
	}
	g.indexIDs(g.events.add(p, g.arena.Keep(columns), newest))
	for _, d := range g.distincts {
		if i := g.operands[d.column]; i >= 0 && operands[i] != nil {
			d.add(p, operands[i], newest)
			g.tallies.add(g.key, d, p, operands[i])
		}
	}
	return p
}

func (g *group) idName(id []byte) []byte {
	g.piece = append(g.name(idPiece), id...)
	return g.piece
}

// indexIDs makes history rows that have left the tail easy to find.
func (g *group) indexIDs(events []byte) {
	for len(events) > 0 {
		p, columns, rest := cutEvent(events)
		if p.at > g.historyEnd {
			return
		}
		if id := column(columns, g.idColumn()); id != nil {
			var stored [20]byte
			g.space.Set(g.key, g.idName(id), p.appendTo(stored[:0]))
		}
		events = rest
	}
}

// find returns the place of the history row that an event repeats. It need not
// look if no window can hold both the event and a row.
func (g *group) find(at event.Time, id []byte) (p place, found bool) {
	if id == nil || !g.endless && at > g.historyEnd.Add(max(idSlack, g.reach)) && g.historyEnd != event.MinTime {
		return p, false
	}
	for rest := g.events.tail; len(rest) > 0; {
		var columns []byte
		p, columns, rest = cutEvent(rest)
		if p.at > g.historyEnd {
			break
		}
		if bytes.HasSuffix(columns, id) {
			if other := column(columns, g.idColumn()); other != nil && bytes.Equal(other, id) {
				return p, true
			}
		}
	}
	if g.lastPage == 0 || g.historyEnd == event.NoTime {
		return p, false
	}
	stored := g.space.Get(g.key, g.idName(id))
	p, _ = cutPlace(stored)
	return p, stored != nil
}

// lastReset returns the place of the last reset up to another, if it has not been pruned.
func (g *group) lastReset(end place) (p place, found bool) {
	if !g.resettable {
		return p, false
	}
	g.events.gather(&g.resets, span{place{at: event.MinTime}, end})
	rank, at := g.resets.summaries[g.resetColumn()].Choice()
	p.at = at
	p.rank, _ = wire.CutUvarint(rank)
	return p, rank != nil
}

// prune removes the events that no event from a watermark on has in a window.
// Where all time matters the tail stays, so that a late event is still exact.
func (g *group) prune(watermark event.Time) {
	horizon := watermark.Add(-g.reach)
	if g.endless {
		horizon = horizon.Add(-1) // an event at the watermark may be told from others of its time
	}
	if horizon == event.NoTime {
		return
	}
	for _, d := range g.distincts {
		d.prune(horizon, !g.endless)
	}
	if g.whole {
		reset, found := g.lastReset(endOf(horizon))
		if !found {
			return
		}
		horizon = reset.at.Add(-1)
	}
	g.events.prune(horizon, !g.endless, g.drop)
}

func (g *group) drop(p place, columns []byte, paged bool) {
	// A row in the base counts for ever, so its repeat must be known for ever.
	if paged && p.at <= g.historyEnd && !g.endless {
		if id := column(columns, g.idColumn()); id != nil {
			g.space.Delete(g.key, g.idName(id))
		}
	}
	for _, d := range g.distincts {
		if value := column(columns, d.column); value != nil {
			d.drop(p.at, value)
		}
	}
	if !g.endless {
		return
	}
	g.pruned.reset()
	g.pruned.merge(g.events.base)
	if reset, at := g.pruned.summaries[g.resetColumn()].Choice(); reset != nil && p.at < at {
		return
	}
	if column(columns, g.resetColumn()) != nil {
		g.pruned.reset()
	}
	g.pruned.add(p.at, columns)
	g.events.base = g.arena.Keep(g.pruned.appendTo(g.arena.Tail()))
}
