package features

import (
	"encoding/binary"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/operator"
)

// group is the features that share a series of events. After their columns, that
// series has one for resets, one for the ids of history rows, and one for tags.
type group struct {
	groupPlan
	pages
	events    *series
	distincts []*distinct
	windows   []*window
	nest      *nest // nil unless it has shared columns
	operands  []int // by column: its aggregate's place in the set, or -1
	counter   int   // the column that every event has, or -1
	mirrors   bool  // its columns are the set's aggregates, in their order
	resets    fold  // of the column of resets
	pruned    fold  // of every column

	reach time.Duration // how far back a window starts, or for all time, ends
	// endless says that some window is all time, so what is pruned goes into the
	// base; and whole that some such window needs the events themselves.
	endless, whole bool
	hasSketch      bool // it needs the events themselves only from a reset on
	resettable     bool
	keptEvents     int               // how many of the events that are too old for any other window are needed
	keepsIDs       bool              // it is endless, and must know the repeat of any event
	ttl            time.Duration     // 0 unless it is endless: no other window is long enough to notice
	reviser        *operator.Reviser // as the step's

	loading, loaded, missed *mark

	// These belong to the current key.
	lastRank   uint64
	newest     event.Time
	historyEnd event.Time

	// These belong to the current event.
	current place
	added   bool // it is a new event of the series, and no repeat
	guest   bool // it is in the series only while it is answered
}

// row is what the groups store of an event, or of a row of history.
type row struct {
	at       event.Time
	operands [][]byte // one for each aggregate in the set
	fields   []byte   // the same, as one field after another
	resets   bool
	id       []byte // only of a history row
	tag      []byte // see repeat.go
}

func groupPrefix(number uint64) []byte { return binary.AppendUvarint([]byte{groupPiece}, number) }

// newGroup numbers the group's series from first on.
func newGroup(s *Step, plan groupPlan, w *workspace, first int) *group {
	g := &group{groupPlan: plan, pages: pages{workspace: w, prefix: groupPrefix(plan.Number)}, reviser: s.reviser, counter: -1}
	g.resettable = s.reset != nil || plan.Gaps
	var functions []aggregate.Function
	for i, column := range plan.Columns {
		function := column.function()
		functions = append(functions, function)
		g.operands = append(g.operands, slices.IndexFunc(s.set, column.isFilledBy))
		g.distincts = append(g.distincts, distinctsOf(column, i, &g.pages, first+1+len(g.distincts))...)
		if column.Counter {
			g.counter = i
		}
		if column.Dropped {
			continue
		}
		g.reach = max(g.reach, time.Duration(event.Time(column.Over).Add(column.Delay)))
		if column.Over > 0 {
			continue
		}
		g.endless = true
		g.keptEvents = max(g.keptEvents, column.LastEvents)
		if column.LastEvents == 0 {
			g.whole = g.whole || function == aggregate.List || function == aggregate.Distinct && g.resettable
			g.hasSketch = g.hasSketch || function == aggregate.ApproxDistinct
		}
	}
	g.mirrors = slices.EqualFunc(plan.Columns, s.set, columnPlan.isFilledBy)
	if g.endless {
		g.ttl = s.settings.TTL
		g.keepsIDs = len(s.id) > 0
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
func (g *group) tagColumn() int   { return len(g.Columns) + 2 }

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
func (g *group) hasPieces() bool { return g.lastPage > 0 || len(g.distincts) > 0 || g.reviser != nil }

// nextPlace returns the place of the event that has arrived last.
func (g *group) nextPlace(at event.Time) place {
	g.lastRank++
	return place{at, g.lastRank}
}

// add puts a row into the series.
func (g *group) add(p place, r *row) {
	newest := p.at >= g.newest && p.rank == g.lastRank
	if !newest && g.precedesPrunedReset(p.at) {
		return
	}
	g.newest = max(g.newest, p.at)
	columns := g.encode(p, r)
	g.indexIDs(g.events.add(p, columns, newest))
	for _, d := range g.distincts {
		if i := g.operands[d.column]; i >= 0 && r.operands[i] != nil {
			d.take(p, r.operands[i], newest, g.reviser != nil)
			g.tallies.add(g.key, d, p, r.operands[i])
		}
	}
	g.recents.note(g, p, columns, 1)
	if !newest {
		g.mendGapAfter(p)
	}
}

// encode returns a row's columns. Those that it leaves off are null.
func (g *group) encode(p place, r *row) []byte {
	var reset []byte
	if r.resets {
		reset = g.arena.Keep(binary.AppendUvarint(g.arena.Tail(), p.rank))
	} else if g.followsGap(p) {
		reset = g.gapReset(p)
	}
	hasMore := reset != nil || r.id != nil || r.tag != nil
	if g.mirrors && !hasMore {
		return r.fields
	}
	columns := g.arena.Tail()
	for number, i := range g.operands {
		var operand []byte
		if i >= 0 {
			operand = r.operands[i]
		} else if number == g.counter {
			operand = []byte{}
		}
		columns = wire.AppendField(columns, operand)
	}
	if hasMore {
		columns = wire.AppendField(wire.AppendField(columns, reset), r.id)
	}
	if r.tag != nil {
		columns = wire.AppendField(columns, r.tag)
	}
	return g.arena.Keep(columns)
}

// setColumn changes one column of an event, given all that it has.
func (g *group) setColumn(p place, columns []byte, number int, value []byte) {
	changed := g.arena.Tail()
	for i := range number + 1 {
		var field []byte
		field, columns = wire.CutField(columns)
		if i == number {
			field = value
		}
		changed = wire.AppendField(changed, field)
	}
	g.events.rewrite(p, g.arena.Keep(append(changed, columns...)))
}

// remove undoes add, if the event is still in the series.
func (g *group) remove(p place) {
	columns, found := g.events.get(p)
	if !found {
		return
	}
	g.events.replace(p, nil)
	g.unindexTie(p, columns)
	g.tallies.forget(g.key)
	g.recents.note(g, p, columns, -1)
	for _, d := range g.distincts {
		if value := column(columns, d.column); value != nil {
			d.remove(p, d.valueOf(value), g.events)
		}
	}
	g.mendGapAfter(p)
}

// precedesPrunedReset reports whether an event is older than a reset that is known
// only to the base. Nothing in the series would keep it out of later windows.
func (g *group) precedesPrunedReset(at event.Time) bool {
	if !g.resettable || at >= g.events.gone {
		return false
	}
	g.pruned.reset()
	g.pruned.merge(g.events.base)
	reset, resetAt := g.pruned.summaries[g.resetColumn()].Choice()
	return reset != nil && at < resetAt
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

// prune removes the events that no event from a time on has in a window.
// Where all time matters the tail stays, so that a late event is still exact.
func (g *group) prune(from event.Time) {
	horizon := from.Add(-g.reach)
	if g.endless {
		horizon = horizon.Add(-1) // an event at that very time may be told from others of it
	}
	if horizon == event.NoTime {
		return
	}
	for _, d := range g.distincts {
		d.prune(horizon, !g.endless)
	}
	if g.keepsIDs {
		return
	}
	if g.whole || g.hasSketch {
		reset, found := g.lastReset(endOf(horizon))
		if found {
			horizon = reset.at.Add(-1)
		} else if g.whole {
			return
		}
	}
	if g.keptEvents > 0 && g.events.pruneFrom <= horizon {
		before, found := g.events.stepBack(g.counter, endOf(horizon), g.keptEvents)
		if !found {
			return
		}
		horizon = before.at.Add(-1)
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
	if g.lastPage > 0 {
		g.unindexTie(p, columns)
	}
	if g.remembersAnswers() {
		g.space.Delete(g.key, g.answerName(p))
	}
	for _, d := range g.distincts {
		if value := column(columns, d.column); value != nil {
			d.drop(p.at, d.valueOf(value))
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
