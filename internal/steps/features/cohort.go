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

// cohort is the features that share a series of events. After their columns,
// that series has one for resets and one for the ids of history rows.
type cohort struct {
	cohortPlan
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

	// These belong to the key that is being visited.
	lastRank   uint64
	newest     event.Time
	historyEnd event.Time
}

func cohortPrefix(number uint64) []byte { return binary.AppendUvarint([]byte{cohortPiece}, number) }

// newCohort numbers the cohort's series from first on.
func newCohort(s *Step, plan cohortPlan, w *workspace, first int) *cohort {
	c := &cohort{cohortPlan: plan, pages: pages{workspace: w, prefix: cohortPrefix(plan.Number)}, resettable: s.reset != nil}
	var functions []aggregate.Function
	for i, column := range plan.Columns {
		function := aggregate.Named(column.Fn)
		functions = append(functions, function)
		c.operands = append(c.operands, slices.IndexFunc(s.set, func(a aggregate.Aggregate) bool { return columnOf(a.Compute) == column }))
		if function == aggregate.Distinct {
			c.distincts = append(c.distincts, newDistinct(i, column.Over, &c.pages, first+1+len(c.distincts)))
		}
		if column.Dropped {
			continue
		}
		c.reach = max(c.reach, time.Duration(event.Time(column.Over).Add(column.Delay)))
		if column.Over == 0 {
			c.endless = true
			c.whole = c.whole || function == aggregate.List || function == aggregate.Distinct && c.resettable
		}
	}
	functions = append(functions, aggregate.Last, aggregate.Count)
	c.events = newSeries(&c.pages, first, functions)
	c.pruned = fold{functions: functions, summaries: make([]aggregate.Summary, len(functions)), zone: c.zone}
	c.resets = c.newFold(functions, 0, []int{c.resetColumn()})
	c.planWindows(functions)
	return c
}

func (c *cohort) resetColumn() int { return len(c.Columns) }
func (c *cohort) idColumn() int    { return len(c.Columns) + 1 }

// read takes the key's part from stored bytes; from none, an empty one.
func (c *cohort) read(stored []byte) {
	c.lastRank, stored = wire.CutUvarint(stored)
	c.lastPage, stored = wire.CutUvarint(stored)
	c.newest, stored = cutTime(stored)
	c.historyEnd, stored = cutTime(stored)
	stored = c.events.read(stored)
	for _, d := range c.distincts {
		stored = d.changes.read(stored)
	}
}

func (c *cohort) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, c.lastRank), c.lastPage)
	dst = c.events.appendTo(wire.AppendFixed(wire.AppendFixed(dst, c.newest), c.historyEnd))
	for _, d := range c.distincts {
		dst = d.changes.appendTo(dst)
	}
	return dst
}

// hasPieces reports whether the key may have more of the cohort than its head.
func (c *cohort) hasPieces() bool { return c.lastPage > 0 || len(c.distincts) > 0 }

// add adds an event, given the operand of each aggregate in the set. Only a
// history row has an id.
func (c *cohort) add(at event.Time, operands [][]byte, resets bool, id []byte) place {
	c.lastRank++
	p := place{at, c.lastRank}
	newest := at >= c.newest
	c.newest = max(c.newest, at)
	columns := c.arena.Tail()
	for _, i := range c.operands {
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
	c.indexIDs(c.events.add(p, c.arena.Keep(columns), newest))
	for _, d := range c.distincts {
		if i := c.operands[d.column]; i >= 0 && operands[i] != nil {
			d.add(p, operands[i], newest)
			c.tallies.add(c.key, d, p, operands[i])
		}
	}
	return p
}

func (c *cohort) idName(id []byte) []byte {
	c.piece = append(c.name(idPiece), id...)
	return c.piece
}

// indexIDs makes history rows that have left the tail easy to find.
func (c *cohort) indexIDs(events []byte) {
	for len(events) > 0 {
		p, columns, rest := cutEvent(events)
		if p.at > c.historyEnd {
			return
		}
		if id := column(columns, c.idColumn()); id != nil {
			var stored [20]byte
			c.space.Set(c.key, c.idName(id), p.appendTo(stored[:0]))
		}
		events = rest
	}
}

// find returns the place of the history row that an event repeats. It need not
// look if no window can hold both the event and a row.
func (c *cohort) find(at event.Time, id []byte) (p place, found bool) {
	if id == nil || !c.endless && at > c.historyEnd.Add(max(idSlack, c.reach)) && c.historyEnd != event.MinTime {
		return p, false
	}
	for rest := c.events.tail; len(rest) > 0; {
		var columns []byte
		p, columns, rest = cutEvent(rest)
		if p.at > c.historyEnd {
			break
		}
		if bytes.HasSuffix(columns, id) {
			if other := column(columns, c.idColumn()); other != nil && bytes.Equal(other, id) {
				return p, true
			}
		}
	}
	if c.lastPage == 0 || c.historyEnd == event.NoTime {
		return p, false
	}
	stored := c.space.Get(c.key, c.idName(id))
	p, _ = cutPlace(stored)
	return p, stored != nil
}

// lastReset returns the place of the last reset up to another, if it has not been pruned.
func (c *cohort) lastReset(end place) (p place, found bool) {
	if !c.resettable {
		return p, false
	}
	c.events.gather(&c.resets, span{place{at: event.MinTime}, end})
	rank, at := c.resets.summaries[c.resetColumn()].Choice()
	p.at = at
	p.rank, _ = wire.CutUvarint(rank)
	return p, rank != nil
}

// prune removes the events that no event from a watermark on has in a window.
// Where all time matters the tail stays, so that a late event is still exact.
func (c *cohort) prune(watermark event.Time) {
	horizon := watermark.Add(-c.reach)
	if c.endless {
		horizon = horizon.Add(-1) // an event at the watermark may be told from others of its time
	}
	if horizon == event.NoTime {
		return
	}
	for _, d := range c.distincts {
		d.prune(horizon, !c.endless)
	}
	if c.whole {
		reset, found := c.lastReset(endOf(horizon))
		if !found {
			return
		}
		horizon = reset.at.Add(-1)
	}
	c.events.prune(horizon, !c.endless, c.drop)
}

func (c *cohort) drop(p place, columns []byte, paged bool) {
	// A row in the base counts for ever, so its repeat must be known for ever.
	if paged && p.at <= c.historyEnd && !c.endless {
		if id := column(columns, c.idColumn()); id != nil {
			c.space.Delete(c.key, c.idName(id))
		}
	}
	for _, d := range c.distincts {
		if value := column(columns, d.column); value != nil {
			d.drop(p.at, value)
		}
	}
	if !c.endless {
		return
	}
	c.pruned.reset()
	c.pruned.merge(c.events.base)
	if reset, at := c.pruned.summaries[c.resetColumn()].Choice(); reset != nil && p.at < at {
		return
	}
	if column(columns, c.resetColumn()) != nil {
		c.pruned.reset()
	}
	c.pruned.add(p.at, columns)
	c.events.base = c.arena.Keep(c.pruned.appendTo(c.arena.Tail()))
}
