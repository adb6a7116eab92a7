package aggregate

import (
	"encoding/binary"
	"slices"
	"strconv"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// A sweep is a run of panes that moves forward, at a cost for each pane that
// does not grow with the run's length. The panes from split on are merged into
// head. Each before it has a tail: its own summaries merged with all up to
// split. The run's result is its first tail merged with head.
//
// The split is made in the middle, and anew when start has passed it. So an
// event that is late by less than half the run changes only head.
type sweep struct {
	key               []byte
	id                byte
	start, split, end event.Time // a split of NoTime says that the tails are out of date
	head              []Summary
	distinct, coupons []int64 // by aggregate
	loaded            []byte  // the stored form
}

func (s *sweep) covers(pane event.Time) bool { return s.start <= pane && pane < s.end }

// AppendMembers moves a sweep to the panes that start in [start, end), and appends
// their results as Buckets.AppendMembers does. Moving back costs a pass over the run.
// Where the panes are Direct, a partial may add events that arrived before theirs.
func (p *Panes) AppendMembers(dst, key []byte, sweep int, start, end event.Time, partial []byte) []byte {
	if p.direct {
		return p.appendMerged(dst, key, start, end, partial)
	}
	s := p.load(key, byte(sweep))
	p.move(s, start, end)
	p.save(s)
	if start < s.split {
		if pane, tail, ok := p.first(key, p.tailPiece(s.id, start)); ok && pane < s.split {
			p.merge(s.head, tail)
		}
	}
	for i := range p.set {
		dst = event.AppendMember(dst, p.set[i].Label, nil)
		switch f := p.set[i].Function; {
		case f == Distinct:
			dst = strconv.AppendInt(dst, s.distinct[i], 10)
		case f == ApproxDistinct:
			dst = strconv.AppendInt(dst, Estimate(s.distinct[i], s.coupons[i]), 10)
		case f == List && s.head[i].count > 0:
			dst = p.appendList(dst, key, i, start, end)
		default:
			dst = p.set[i].AppendResult(dst, &s.head[i], end)
		}
	}
	return dst
}

// appendMerged is AppendMembers with no sweep.
func (p *Panes) appendMerged(dst, key []byte, start, end event.Time, partial []byte) []byte {
	summaries := p.sweep.head
	Reset(summaries)
	p.merge(summaries, partial)
	p.stored = p.stored[:0]
	from := p.nameOf(start)
	for rest, pane := range p.space.PiecesWithin(key, from, len(from)-timeBytes) {
		if len(rest) < timeBytes || wire.ReadOrdered[event.Time](rest) >= end {
			break
		}
		if len(rest) == timeBytes {
			copied := len(p.stored) // summaries point into what they were given
			p.stored = append(p.stored, pane...)
			p.merge(summaries, p.stored[copied:])
		}
	}
	for i := range p.set {
		dst = p.set[i].AppendResult(event.AppendMember(dst, p.set[i].Label, nil), &summaries[i], end)
	}
	return dst
}

func (p *Panes) move(s *sweep, start, end event.Time) {
	if start < s.start || end < s.end || start >= s.end {
		p.restart(s, start)
	}
	p.shorten(s, start)
	for pane := range p.between(s.key, s.end, end) {
		p.merge(s.head, p.space.Get(s.key, p.nameOf(pane)))
		p.countUses(s, pane, 1)
	}
	s.end = end
	if s.split < start {
		p.splitAnew(s)
	}
}

// restart leaves a sweep empty, at a time.
func (p *Panes) restart(s *sweep, at event.Time) {
	p.shorten(s, s.end)
	s.start, s.split, s.end = at, at, at
	Reset(s.head)
}

// shorten moves the start of a sweep forward.
func (p *Panes) shorten(s *sweep, start event.Time) {
	if p.hasDistinct() {
		for pane := range p.between(s.key, s.start, min(start, s.end)) {
			p.countUses(s, pane, -1)
		}
	}
	s.start = max(s.start, start)
}

func (p *Panes) splitAnew(s *sweep) {
	s.split = s.start + (s.end-s.start)/2
	p.times = slices.AppendSeq(p.times[:0], p.between(s.key, s.start, s.split))
	Reset(s.head)
	for _, pane := range slices.Backward(p.times) {
		p.merge(s.head, p.space.Get(s.key, p.nameOf(pane)))
		p.stored = p.appendSummaries(p.stored[:0], s.head)
		p.space.Set(s.key, p.tailPiece(s.id, pane), p.stored)
	}
	Reset(s.head)
	for pane := range p.between(s.key, s.split, s.end) {
		p.merge(s.head, p.space.Get(s.key, p.nameOf(pane)))
	}
}

// amend takes in an event that is about to be added to one of the sweep's panes.
func (p *Panes) amend(s *sweep, pane, at event.Time, operands []byte) {
	if pane < s.split {
		s.split = event.NoTime
	}
	for i := range p.set {
		var operand []byte
		operand, operands = wire.CutField(operands)
		f := p.set[i].Function
		s.head[i].Add(f, p.set[i].zone, at, operand)
		switch {
		case operand == nil:
		case f == Distinct:
			p.amendValue(s, pane, i, operand)
		case f == ApproxDistinct:
			p.amendHash(s, pane, i, operand)
		}
	}
}

func (p *Panes) amendValue(s *sweep, pane event.Time, i int, value []byte) {
	p.piece = append(appendPrefix(p.piece[:0], p.nameOf(pane), i), value...)
	if p.space.Get(s.key, p.piece) == nil {
		p.countUse(s, i, value, 1)
	}
}

func (p *Panes) amendHash(s *sweep, pane event.Time, i int, hash []byte) {
	p.buckets.load(s.key, p.nameOf(pane))
	if p.buckets.keepsHash(i) {
		p.amendValue(s, pane, i, hash)
	}
	coupon := CouponOf(hash)
	p.piece = append(appendPrefix(p.piece[:0], p.nameOf(pane), i), coupon.Block()...)
	if blocks := p.buckets.blocks; !blocks.Has(s.key, p.piece, coupon) {
		s.coupons[i] += blocks.count(s.key, p.usePiece(s.id, i, coupon.Block()), coupon, 1)
	}
}

// countUses notes that a pane's distinct values have entered or left the sweep.
func (p *Panes) countUses(s *sweep, pane event.Time, change int64) {
	for i := range p.set {
		f := p.set[i].Function
		if !f.CountsValues() {
			continue
		}
		for value, stored := range p.buckets.pieces(s.key, p.nameOf(pane), i) {
			if f == Distinct || len(value) == hashBytes {
				p.countUse(s, i, value, change)
			} else {
				s.coupons[i] += p.buckets.blocks.countAll(s.key, p.usePiece(s.id, i, value), stored, func(int64) int64 { return change })
			}
		}
	}
}

func (p *Panes) countUse(s *sweep, i int, value []byte, change int64) {
	piece := p.usePiece(s.id, i, value)
	uses, _ := wire.CutVarint(p.space.Get(s.key, piece))
	if uses == 0 || uses+change == 0 {
		s.distinct[i] += change
	}
	uses += change
	if uses == 0 {
		p.space.Delete(s.key, piece)
		return
	}
	p.stored = binary.AppendVarint(p.stored[:0], uses)
	p.space.Set(s.key, piece, p.stored)
}

// merge may be given panes in any order, since equal times are in one pane.
func (p *Panes) merge(into []Summary, stored []byte) {
	for i := range p.set {
		stored = into[i].Merge(p.set[i].Function, p.set[i].zone, stored)
	}
}

func (p *Panes) appendSummaries(dst []byte, summaries []Summary) []byte {
	for i := range p.set {
		dst = summaries[i].AppendStored(p.set[i].Function, dst)
	}
	return dst
}

// load returns an empty sweep if none is stored. It is valid until the next.
func (p *Panes) load(key []byte, id byte) *sweep {
	s := &p.sweep
	// Summaries point into what they were given, which must outlast save.
	s.loaded = append(s.loaded[:0], p.space.Get(key, p.sweepPiece('s', id))...)
	stored := s.loaded
	s.key, s.id = key, id
	for _, at := range [...]*event.Time{&s.start, &s.split, &s.end} {
		var n int64
		n, stored = wire.CutVarint(stored)
		*at = event.Time(n)
	}
	for i := range s.distinct {
		s.distinct[i], stored = wire.CutVarint(stored)
		if p.set[i].Function == ApproxDistinct {
			s.coupons[i], stored = wire.CutVarint(stored)
		}
	}
	Reset(s.head)
	p.merge(s.head, stored)
	return s
}

func (p *Panes) save(s *sweep) {
	p.stored = p.stored[:0]
	for _, at := range [...]event.Time{s.start, s.split, s.end} {
		p.stored = binary.AppendVarint(p.stored, int64(at))
	}
	for i, count := range s.distinct {
		p.stored = binary.AppendVarint(p.stored, count)
		if p.set[i].Function == ApproxDistinct {
			p.stored = binary.AppendVarint(p.stored, s.coupons[i])
		}
	}
	p.stored = p.appendSummaries(p.stored, s.head)
	p.space.Set(s.key, p.sweepPiece('s', s.id), p.stored)
}
