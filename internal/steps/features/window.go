package features

import (
	"slices"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
)

// extent says which events count for another.
type extent struct {
	over, delay     time.Duration
	lastEvents      int
	excludesCurrent bool
}

// window is the columns of a group that have the same extent.
type window struct {
	extent
	fold fold

	// These are for the event that is being answered.
	span    span
	clipped bool // by a reset
}

// newFold only counts the columns that are not asked for, which costs next to nothing.
func (g *group) newFold(functions []aggregate.Function, number int, columns []int) fold {
	count := slices.Max(columns) + 1
	f := fold{
		functions: slices.Repeat([]aggregate.Function{aggregate.Count}, count), summaries: make([]aggregate.Summary, count),
		zone: g.zone, number: number,
	}
	for _, i := range columns {
		f.functions[i] = functions[i]
	}
	return f
}

func (g *group) planWindows(functions []aggregate.Function) {
	for _, first := range g.Columns {
		if first.Dropped || first.Shared || g.windowOf(first) != nil {
			continue
		}
		var columns []int
		for i, column := range g.Columns {
			if !column.Dropped && !column.Shared && column.extent() == first.extent() {
				columns = append(columns, i)
			}
		}
		g.windows = append(g.windows, &window{extent: first.extent(), fold: g.newFold(functions, 1+len(g.windows), columns)})
	}
}

func (g *group) windowOf(column columnPlan) *window {
	for _, w := range g.windows {
		if w.extent == column.extent() {
			return w
		}
	}
	return nil
}

// look works out every window of the event at a place. It reports whether one
// lacks events: some that are gone, or those of a span that was never seen.
func (g *group) look(p place, unseen span) (incomplete bool) {
	if g.nest != nil {
		g.lookNested(p)
	}
	reset, wasReset := g.lastReset(p)
	for _, w := range g.windows {
		w.span = g.spanOf(w.extent, p)
		if w.excludesCurrent && reset == p && !g.followsGap(p) {
			w.clip(g.lastReset(p.previous())) // the event's own reset is yet to come
		} else {
			w.clip(reset, wasReset)
		}
		g.events.gather(&w.fold, w.span)
		incomplete = incomplete || g.hasPruned(w)
		incomplete = incomplete || w.span.after.before(unseen.upTo) && unseen.after.before(w.span.upTo) && unseen.after.before(unseen.upTo)
	}
	return incomplete
}

// spanOf returns the window of the event at a place, as it would be with no resets.
func (g *group) spanOf(e extent, p place) span {
	in := span{beforeAll, p}
	if e.delay > 0 {
		in.upTo = endOf(p.at.Add(-e.delay))
	} else if e.excludesCurrent {
		in.upTo = p.previous()
	}
	if start := in.upTo.at.Add(-e.over); e.over > 0 && start > event.MinTime {
		in.after = endOf(start)
	}
	if e.lastEvents == 0 {
		return in
	}
	before, found := g.events.stepBack(g.counter, in.upTo, e.lastEvents)
	if !found {
		before = place{at: event.MinTime} // all of the series, but not its base
	}
	if in.after.before(before) {
		in.after = before
	}
	return in
}

// clip has a window start at a reset that lies within it.
func (w *window) clip(reset place, found bool) {
	w.clipped = found && w.span.after.before(reset.previous())
	if w.clipped {
		w.span.after = reset.previous()
	}
}

// hasPruned reports whether a window that has been looked at lacks events that are gone.
func (g *group) hasPruned(w *window) bool {
	if w.span.after == beforeAll && w.over == 0 {
		return w.span.upTo.before(endOf(g.events.gone)) // the base has later events
	}
	return w.span.after.at < g.events.gone
}

// feature is where the result of one of the step's aggregates comes from.
type feature struct {
	*aggregate.Aggregate
	opening  []byte // what precedes its value in an object, from the comma on
	group    *group
	column   int
	window   *window
	distinct *distinct
	coupons  *distinct // nil unless it is a sketch
}

func (g *group) feature(a *aggregate.Aggregate) (f feature, ok bool) {
	f = feature{Aggregate: a, group: g, column: slices.Index(g.Columns, columnOf(a.Compute)), window: g.windowOf(columnOf(a.Compute))}
	for _, d := range g.distincts {
		switch {
		case d.column != f.column:
		case d.part == sketchCoupons:
			f.coupons = d
		default:
			f.distinct = d
		}
	}
	return f, f.column >= 0
}

// appendResult follows the group's look.
func (f *feature) appendResult(dst []byte) []byte {
	summary := &f.window.fold.summaries[f.column]
	switch {
	case f.distinct != nil:
		return strconv.AppendInt(dst, f.countDistinct(), 10)
	case f.Function.CountsValues():
		return strconv.AppendInt(dst, int64(f.group.recents.count(f)), 10)
	case f.Function != aggregate.List:
		return f.AppendResult(dst, summary, f.window.span.upTo.at)
	}
	start := len(dst)
	f.each(f.window.span, func(_ place, value []byte) { dst = append(append(dst, ','), value...) })
	if len(dst) == start {
		return append(dst, event.Null...)
	}
	dst[start] = '['
	return append(dst, ']')
}

// countDistinct goes through the events only where the count of stretches cannot
// tell: after a reset, and for an event so late that hardly any are left.
func (f *feature) countDistinct() int64 {
	w := f.window
	if !w.clipped && f.coupons != nil {
		return aggregate.Estimate(f.distinct.count(w.span.upTo), f.coupons.count(w.span.upTo))
	}
	if !w.clipped && (w.over == 0 || w.span.upTo.at >= f.distinct.changes.gone) {
		return f.distinct.count(w.span.upTo)
	}
	if events := f.group.events; w.clipped && len(events.top) > 0 && w.span.after.at > events.gone {
		return int64(events.tallies.count(events.key, f))
	}
	return int64(readTally(f).count(w.span.upTo))
}

func (f *feature) each(in span, visit func(p place, operand []byte)) {
	for p, columns := range f.group.events.within(in) {
		if operand := column(columns, f.column); operand != nil {
			visit(p, operand)
		}
	}
}
