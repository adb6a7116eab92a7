package window

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
)

// mostSheets bounds the windows that are gathered at once; events in no order may
// open any number.
const mostSheets = 1 << 10

// gathering is tumbling windows that gather their events in sheets, and write to
// the store only at a commit. A window that opens and closes between two commits
// is never stored, and a busy key is stored once. It serves where a window has
// one result, at the shared watermark, made of summaries alone.
//
// Results are as if all had been stored at once: in order of time and then key,
// with a key's stored events counting before its gathered ones.
type gathering struct {
	*tumbling
	sheets []*sheet // by time
	added  uint

	// undone is a stack with a change for each event of the present unit of work.
	undone   []change
	partials []byte
	undo     func()
}

// change says what a row was before an event.
type change struct {
	sheet   *sheet
	place   uint32
	partial int // where it starts in partials
}

func newGathering(t *tumbling) *gathering {
	g := &gathering{tumbling: t}
	g.undo = g.undoLast // made once, so that an event allocates nothing
	return g
}

// sheetFor returns nil if there is no room for another.
func (g *gathering) sheetFor(w span) *sheet {
	at, found := slices.BinarySearchFunc(g.sheets, w.start, func(s *sheet, start event.Time) int { return cmp.Compare(s.start, start) })
	if !found {
		if len(g.sheets) == mostSheets {
			return nil
		}
		g.sheets = slices.Insert(g.sheets, at, newSheet(w))
	}
	return g.sheets[at]
}

func (g *gathering) add(a *arrival) bool {
	w := g.windowOf(a.Time)
	if w.end <= max(a.Watermark, g.ctx.Watermark) {
		return false
	}
	s := g.sheetFor(w)
	if s == nil {
		return g.tumbling.add(a)
	}
	g.added++
	if g.added%warmed == 0 {
		s.warm(a.event.Next())
	}
	size := s.storedBytes()
	before := change{sheet: s, partial: len(g.partials)}
	if place, slot, hash := s.find(a.key); place == 0 {
		before.place = uint32(len(s.rows))
		s.add(slot, hash, a.key, g.fieldsOf(a.event), g.buckets.Extend(nil, a.Time, a.operands))
	} else {
		partial := s.row(place).partial
		before.place = place
		g.partials = append(g.partials, partial...)
		s.update(slot, g.buckets.Extend(partial, a.Time, a.operands))
	}
	g.ctx.Store.Expect(s.storedBytes() - size)
	g.undone = append(g.undone, before)
	g.ctx.Store.OnRollback(g.undo)
	return true
}

func (g *gathering) undoLast() {
	last := g.undone[len(g.undone)-1]
	_, slot, _ := last.sheet.find(last.sheet.key(last.place))
	last.sheet.update(slot, g.partials[last.partial:])
	g.undone = g.undone[:len(g.undone)-1]
	g.partials = g.partials[:last.partial]
}

// closeNext emits a gathered result, if one is due before every stored one.
func (g *gathering) closeNext() (worked bool) {
	g.undone, g.partials = g.undone[:0], g.partials[:0] // a new unit of work has begun
	if len(g.sheets) == 0 || g.sheets[0].end > g.ctx.Watermark {
		return false
	}
	s := g.sheets[0]
	s.close()
	if len(s.order) == 0 {
		g.sheets = slices.Delete(g.sheets, 0, 1)
		g.ctx.Store.Expect(-s.storedBytes())
		return true
	}
	r := s.first()
	stored := 1
	if timer, ok := g.clock.Peek(s.end); ok {
		stored = cmp.Or(cmp.Compare(timer.At, s.end), bytes.Compare(timer.Key, r.key))
	}
	switch {
	case stored < 0:
		return false
	case stored == 0:
		g.store(s, r)
	case len(r.partial) > 0:
		g.emit(g.buckets.AppendPartial(g.begin(r.fields, s.span), r.partial), s.end-1, true)
	}
	order := s.order
	s.order = order[1:]
	g.ctx.Store.OnRollback(func() { s.order = order })
	return true
}

// flush moves all that has been gathered to the store.
func (g *gathering) flush() {
	for _, s := range g.sheets {
		for s.close(); len(s.order) > 0; s.order = s.order[1:] {
			g.store(s, s.first())
		}
		g.ctx.Store.Expect(-s.storedBytes())
	}
	g.sheets = nil
	g.ctx.Store.Begin() // what the sheets held is no longer theirs to undo
}

func (g *gathering) store(s *sheet, r row) {
	if len(r.partial) == 0 {
		return
	}
	name := g.bucket(s.start)
	if !g.buckets.Has(r.key, name) {
		g.clock.Set(s.end, r.key, g.tagOf(closeTag), r.fields)
	}
	g.buckets.AddPartial(r.key, name, r.partial)
}
