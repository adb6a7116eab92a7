package features

import (
	"slices"

	"example.com/garnish/internal/aggregate"
	"example.com/garnish/internal/event"
)

// fold gathers the summaries of some of a series' columns.
type fold struct {
	functions []aggregate.Function // by column, as far as the last that is wanted
	summaries []aggregate.Summary
	number    int // among those of its series
}

func (f *fold) reset() { clear(f.summaries) }

func (f *fold) add(at event.Time, columns []byte) {
	aggregate.AddFields(f.summaries, f.functions, at, columns)
}

func (f *fold) merge(summaries []byte) {
	for i, function := range f.functions {
		var summary []byte
		summary, summaries = aggregate.CutField(summaries)
		f.summaries[i].Merge(function, summary)
	}
}

func (f *fold) appendTo(dst []byte) []byte {
	for i, function := range f.functions {
		start := len(dst)
		if dst = f.summaries[i].AppendStored(function, append(dst, 0)); len(dst)-start < 0x80 {
			dst[start] = byte(len(dst) - start)
		} else {
			dst = aggregate.AppendField(dst[:start], slices.Clone(dst[start+1:]))
		}
	}
	return dst
}

// addWithin is the step's inner loop, so it decodes a rank only where times tie.
func (f *fold) addWithin(events []byte, in span) {
	for len(events) > timeBytes {
		at, _ := cutTime(events)
		p, last := place{at: at}, timeBytes
		if at == in.after.at || at == in.upTo.at {
			p, _ = cutPlace(events)
		}
		if in.upTo.before(p) {
			return
		}
		for last+1 < len(events) && events[last] >= 0x80 {
			last++
		}
		var columns []byte
		if columns, events = aggregate.CutField(events[last+1:]); in.after.before(p) {
			f.add(at, columns)
		}
	}
}

// gather gives f the events in a span, and the base if the span has no start.
func (s *series) gather(f *fold, in span) {
	var c *cut
	if len(s.top) > 0 {
		c = s.cut(f, in)
	}
	if f.reset(); in.after == beforeAll && s.base != nil {
		f.merge(s.base)
	}
	if c != nil {
		f.addWithin(c.left, in)
		f.merge(c.middle)
		f.addWithin(c.right, in)
	}
	f.addWithin(s.tail, in)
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
	c.after, c.upTo = bound{in.after, beforeAll, afterAll}, bound{in.upTo, beforeAll, afterAll}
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
		switch branches = rest; {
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
