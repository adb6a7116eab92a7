package features

import (
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
)

// fold gathers the summaries of some of a series' columns.
type fold struct {
	functions []aggregate.Function // by column, as far as the last that is wanted
	summaries []aggregate.Summary
	zone      *time.Location // for min and max
	number    int            // among those of its series
}

func (f *fold) reset() { aggregate.Reset(f.summaries) }

func (f *fold) add(at event.Time, columns []byte) {
	for i, function := range f.functions {
		var operand []byte
		operand, columns = wire.CutField(columns)
		f.summaries[i].Add(function, f.zone, at, operand)
	}
}

func (f *fold) merge(summaries []byte) {
	for i, function := range f.functions {
		var summary []byte
		summary, summaries = wire.CutField(summaries)
		f.summaries[i].Merge(function, f.zone, summary)
	}
}

func (f *fold) appendTo(dst []byte) []byte {
	for i, function := range f.functions {
		start := len(dst)
		dst = f.summaries[i].AppendStored(function, append(dst, 0))
		if len(dst)-start < 0x80 {
			dst[start] = byte(len(dst) - start)
		} else {
			dst = wire.AppendField(dst[:start], slices.Clone(dst[start+1:]))
		}
	}
	return dst
}

// addWithin gives f those of some events that are in a span, a column at a time.
func (w *workspace) addWithin(f *fold, events []byte, in span) {
	for from := 0; from < len(events); {
		var count int
		count, from = findRows(&w.rows, events, from, in)
		for i, function := range f.functions {
			f.summaries[i].AddColumn(function, f.zone, events, w.rows[:count])
		}
	}
}

// findRows fills rows with the events in a span, starting at an offset, and says
// where to go on. It is the step's inner loop, so it decodes a rank only where
// times tie.
func findRows(rows *[aggregate.MaxRows]aggregate.Row, events []byte, from int, in span) (count, next int) {
	for next = from; count < len(rows); {
		start := next
		for next += timeBytes; next < len(events) && events[next] >= 0x80; {
			next++
		}
		next++
		if next >= len(events) {
			return count, len(events)
		}
		row := &rows[count]
		row.At = wire.ReadFixed[event.Time](events[start : start+timeBytes])
		if size := int(events[next]); size > 0 && size < 0x80 && next+size <= len(events) {
			row.From, row.To = next+1, next+size
		} else {
			columns, rest := wire.CutField(events[next:])
			row.From = len(events) - len(rest) - len(columns)
			row.To = len(events) - len(rest)
		}
		next = row.To
		if row.At < in.after.at {
			continue
		}
		if row.At == in.after.at || row.At >= in.upTo.at {
			if p, _ := cutPlace(events[start:]); in.upTo.before(p) {
				return count, len(events)
			} else if !in.after.before(p) {
				continue
			}
		}
		count++
	}
	return count, next
}

// gather gives f the events in a span, and the base if the span has no start.
func (s *series) gather(f *fold, in span) {
	s.gatherTree(f, in)
	s.addWithin(f, s.tail, in)
}

// gatherTree is gather for all but the tail.
func (s *series) gatherTree(f *fold, in span) {
	var c *cut
	if len(s.top) > 0 {
		c = s.cut(f, in)
	}
	f.reset()
	if in.after == beforeAll && s.base != nil {
		f.merge(s.base)
	}
	if c != nil {
		s.addWithin(f, c.left, in)
		f.merge(c.middle)
		s.addWithin(f, c.right, in)
	}
}

// cut is a span's way through a tree: the leaves that its ends fall in, and the
// summaries of all between. A window that slides keeps it for many events.
type cut struct {
	after, upTo         bound
	left, middle, right []byte
}

// bound is an end of a span, with the range in which it would have compared the same.
type bound struct{ place, from, to place }

func (b *bound) before(p place) bool {
	if b.place.before(p) {
		if p.before(b.to) {
			b.to = p
		}
		return true
	}
	if b.from.before(p) {
		b.from = p
	}
	return false
}

func (b *bound) covers(p place) bool { return !p.before(b.from) && p.before(b.to) }

func (s *series) cut(f *fold, in span) *cut {
	c := s.cuts.find(s.key, s.number, f.number)
	if c.after.covers(in.after) && c.upTo.covers(in.upTo) {
		return c
	}
	s.cuts.sizeBytes -= cap(c.left) + cap(c.middle) + cap(c.right)
	c.after = bound{in.after, beforeAll, afterAll}
	c.upTo = bound{in.upTo, beforeAll, afterAll}
	c.left, c.right = c.left[:0], c.right[:0]
	f.reset()
	s.descend(c, f, s.top, s.height)
	c.middle = f.appendTo(c.middle[:0])
	s.cuts.sizeBytes += cap(c.left) + cap(c.middle) + cap(c.right)
	return c
}

func (s *series) descend(c *cut, f *fold, branches []byte, height int) {
	for len(branches) > 0 {
		b, rest := cutBranch(branches)
		branches = rest
		switch {
		case !c.after.before(b.last):
		case c.upTo.before(b.first):
			return
		case c.after.before(b.first) && !c.upTo.before(b.last):
			f.merge(b.summaries)
		case height > 1:
			s.descend(c, f, s.page(b.page), height-1)
		case c.after.before(b.first):
			c.right = append(c.right, s.page(b.page)...)
		default:
			c.left = append(c.left, s.page(b.page)...)
		}
	}
}
