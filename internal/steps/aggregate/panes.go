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
//	'u' sweep(1) aggregate(2) key  in how many of the sweep's panes a distinct value is; for
//	                               approx_distinct a hash, or a block of coupons
type Panes struct {
	buckets *Buckets
	set     Set
	space   *state.Space
	prefix  []byte
	sweeps  byte
	// direct says that a run is so short that merging its panes costs less than a sweep.
	// Any sweep that is stored is then only left over, and goes with the panes.
	direct bool

	sweep       sweep
	name, piece []byte
	stored      []byte
	times       []event.Time
}

// maxDirectPanes is the longest run that is merged pane by pane.
const maxDirectPanes = 12

// NewPanes returns panes that are among some buckets, with so many sweeps over runs of about so many panes.
func NewPanes(buckets *Buckets, prefix []byte, sweeps, runPanes int) *Panes {
	set := buckets.set
	return &Panes{
		buckets: buckets, set: set, space: buckets.space, prefix: prefix, sweeps: byte(sweeps),
		direct: runPanes <= maxDirectPanes && set.Small(),
		sweep:  sweep{head: make([]Summary, len(set)), distinct: make([]int64, len(set)), coupons: make([]int64, len(set))},
	}
}

// Direct reports that runs are short, and that summaries are all there is to a pane.
func (p *Panes) Direct() bool { return p.direct }

// Has reports whether anything has been added to the pane that starts at a time.
func (p *Panes) Has(key []byte, pane event.Time) bool { return p.buckets.Has(key, p.nameOf(pane)) }

// Add adds an entry to the pane that starts at a time.
func (p *Panes) Add(key []byte, pane event.Time, e Entry) {
	switch {
	case p.direct:
	case p.buckets.logs:
		p.resetSweeps(key, pane) // only the pane can tell where the entry ranks
	default:
		p.amendSweeps(key, pane, e)
	}
	p.buckets.Add(key, p.nameOf(pane), e)
}

// Retract is Buckets.Retract. A pane that loses all its entries is deleted.
func (p *Panes) Retract(key []byte, pane event.Time, e Entry) bool {
	p.resetSweeps(key, pane)
	if !p.buckets.Retract(key, p.nameOf(pane), e) {
		return false
	}
	if !p.buckets.Emptied(key, p.nameOf(pane)) {
		return true
	}
	p.buckets.Delete(key, p.nameOf(pane))
	_, othersLeft := p.First(key, event.MinTime)
	for id := range p.sweeps {
		p.space.Delete(key, p.tailPiece(id, pane))
		if !othersLeft {
			p.space.Delete(key, p.sweepPiece('s', id))
		}
	}
	return true
}

func (p *Panes) amendSweeps(key []byte, pane event.Time, e Entry) {
	for id := range p.sweeps {
		if s := p.load(key, id); s.covers(pane) {
			p.amend(s, pane, e.At, e.Operands)
			p.save(s)
		}
	}
}

// resetSweeps empties the sweeps over a pane that is about to change.
func (p *Panes) resetSweeps(key []byte, pane event.Time) {
	for id := range p.sweeps {
		if s := p.load(key, id); s.covers(pane) {
			p.restart(s, s.end)
			p.save(s)
		}
	}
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
func (p *Panes) AppendPane(dst, key []byte, pane, end event.Time) []byte {
	return p.buckets.AppendMembers(dst, key, p.nameOf(pane), end)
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
		if ok && !p.direct {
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
	return slices.ContainsFunc(p.set, func(a Aggregate) bool { return a.Function.CountsValues() })
}
