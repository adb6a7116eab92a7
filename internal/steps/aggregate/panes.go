package aggregate

import (
	"encoding/binary"
	"iter"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// Panes keeps a key's buckets by the time at which each starts, and gives the
// results over runs of them. Its pieces follow a prefix of the step's choice:
//
//	'p' time(8)                    a bucket
//	's' sweep(1)                   a sweep
//	't' sweep(1) time(8)           the summaries from that pane up to the sweep's split
//	'u' sweep(1) aggregate(2) key  in how many of the sweep's panes a distinct value is
type Panes struct {
	buckets *Buckets
	set     Set
	space   *state.Space
	prefix  []byte
	sweeps  byte

	sweep       sweep
	name, piece []byte
	stored      []byte
	times       []event.Time
}

// NewPanes returns the panes in a space, with so many sweeps over them.
func NewPanes(set Set, space *state.Space, prefix []byte, sweeps int) *Panes {
	return &Panes{
		buckets: NewBuckets(set, space), set: set, space: space, prefix: prefix, sweeps: byte(sweeps),
		sweep: sweep{head: make([]Summary, len(set)), distinct: make([]int64, len(set))},
	}
}

// Add adds what Set.Read returned to the pane that starts at a time.
func (p *Panes) Add(key []byte, pane, at event.Time, operands []byte) {
	for id := range p.sweeps {
		if s := p.load(key, id); s.start <= pane && pane < s.end {
			p.amend(s, pane, at, operands)
			p.save(s)
		}
	}
	p.buckets.Add(key, p.nameOf(pane), at, operands)
}

// First returns the first pane that starts at from or later.
func (p *Panes) First(key []byte, from event.Time) (pane event.Time, ok bool) {
	pane, _, ok = p.first(key, p.nameOf(from))
	return pane, ok
}

// first finds the first piece from one that ends in a time, among those that
// differ from it only in that time.
func (p *Panes) first(key, from []byte) (at event.Time, value []byte, ok bool) {
	for rest, value := range p.space.PiecesWithin(key, from, len(from)-timeBytes) {
		if len(rest) >= timeBytes {
			return wire.ReadOrdered[event.Time](rest), value, true
		}
	}
	return 0, nil, false
}

// between yields the panes that start in [from, to).
func (p *Panes) between(key []byte, from, to event.Time) iter.Seq[event.Time] {
	return func(yield func(event.Time) bool) {
		for from < to {
			pane, ok := p.First(key, from)
			if !ok || pane >= to || !yield(pane) {
				return
			}
			from = pane + 1
		}
	}
}

// AppendPane appends one pane's results, as Buckets.AppendMembers does.
func (p *Panes) AppendPane(dst, key []byte, pane event.Time) []byte {
	return p.buckets.AppendMembers(dst, key, p.nameOf(pane))
}

// Discard deletes the panes that start in [from, to), before which there must be
// none, and returns the first that is left.
func (p *Panes) Discard(key []byte, from, to event.Time) (next event.Time, ok bool) {
	p.times = p.times[:0]
	for next, ok = p.First(key, from); ok && next < to; next, ok = p.First(key, next+1) {
		p.times = append(p.times, next)
	}
	if len(p.times) == 0 {
		return next, ok
	}
	for id := range p.sweeps {
		s := p.load(key, id)
		p.shorten(s, to)
		if ok {
			p.save(s)
		} else {
			p.space.Delete(key, p.sweepPiece('s', id))
		}
		for _, pane := range p.times {
			p.space.Delete(key, p.tailPiece(id, pane))
		}
	}
	for _, pane := range p.times {
		p.buckets.Delete(key, p.nameOf(pane))
	}
	return next, ok
}

// appendList appends the elements of a list over some panes, of which one has any.
func (p *Panes) appendList(dst, key []byte, i int, from, to event.Time) []byte {
	dst = append(dst, '[')
	for pane := range p.between(key, from, to) {
		for _, value := range p.buckets.pieces(key, p.nameOf(pane), i) {
			dst = append(append(dst, value...), ',')
		}
	}
	dst[len(dst)-1] = ']'
	return dst
}

const timeBytes = 8

func (p *Panes) nameOf(pane event.Time) []byte {
	p.name = wire.AppendOrdered(append(append(p.name[:0], p.prefix...), 'p'), pane)
	return p.name
}

func (p *Panes) sweepPiece(kind, id byte) []byte {
	p.piece = append(append(p.piece[:0], p.prefix...), kind, id)
	return p.piece
}

func (p *Panes) tailPiece(id byte, pane event.Time) []byte {
	p.piece = wire.AppendOrdered(p.sweepPiece('t', id), pane)
	return p.piece
}

func (p *Panes) usePiece(id byte, i int, value []byte) []byte {
	p.piece = append(binary.BigEndian.AppendUint16(p.sweepPiece('u', id), uint16(i)), value...)
	return p.piece
}

func (p *Panes) hasDistinct() bool {
	return slices.ContainsFunc(p.set, func(a Aggregate) bool { return a.Function == Distinct })
}
