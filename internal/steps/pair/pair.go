// Package pair is the step that joins the events of two inputs. It is written
// with the public step package.
package pair

import (
	"encoding/json"
	"iter"
	"sort"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// pair keeps each event until no partner within late_limit can come for it. One that has
// none when the watermark says that it should leaves alone, and a late one withdraws that.
//
// A result is never earlier than the event or the timer that caused it, so it is
// late for a later step only if that event was.
type pair struct {
	*config.Pair
	left, right side
	revised     bool // an earlier step may retract events
	byTTL       bool // the ttl can part events that within or tumble would pair
	visits
	pairs, unmatched *atomic.Int64
}

// A side is the kept events of one input.
type side struct {
	*config.Side
	other       *side
	outer       bool // its events leave even if they find no partner
	kept        step.Map[place, kept]
	ends, frees step.Timer[remainder]
}

func (p *pair) setup(s *step.Setup, _ struct{}) error {
	p.left = side{Side: p.Left, other: &p.right, outer: p.Kind != "inner"}
	p.right = side{Side: p.Right, other: &p.left, outer: p.Kind == "full"}
	for _, own := range p.sides() {
		own.kept = step.NewMap[place, kept](s, own.Input)
		own.ends = step.NewTimer(s, "end of "+own.Input+" events", func(c step.Context, todo remainder) error { return p.end(c, own, todo) })
		own.frees = step.NewCleanupTimer(s, "cleanup of "+own.Input+" events", own.free)
		s.OnInput(own.Input, func(c step.Context, e step.Event) error { return p.handle(c, own, e) }, own.Key...)
	}
	p.setupVisits(s)
	s.OnNoKey(p.takeKeyless)
	s.HandlesRetractions()
	if p.left.outer || p.revised {
		s.Withdraws()
	}
	return nil
}

func (p *pair) sides() [2]*side { return [2]*side{&p.left, &p.right} }

func (p *pair) handle(c step.Context, own *side, e step.Event) error {
	e.Drop()
	switch {
	case e.Provisional():
		return nil
	case e.Retracted():
		return p.retract(c, own, e.JSON())
	}
	return p.take(c, own, e)
}

func (p *pair) takeKeyless(c step.Context, e step.Event) error {
	own := &p.left
	if e.Input() != own.Input {
		own = own.other
	}
	e.Drop()
	switch {
	case e.Provisional():
	case e.Retracted() && own.outer:
		p.emit(c, own, e.JSON(), event.Null, c.Time()).Withdraw()
	case !e.Retracted():
		p.unmatched.Add(1)
		if own.outer {
			p.emit(c, own, e.JSON(), event.Null, c.Time())
		}
	}
	return nil
}

// partners returns the times that an event's partners may have.
func (p *pair) partners(at event.Time) period {
	switch size := event.Time(p.Tumble); {
	case p.Within > 0:
		return period{at.Add(-p.Within), at.Add(p.Within)}
	case size > 0:
		into := at % size
		if into < 0 {
			into += size
		}
		return period{at.Add(time.Duration(-into)), at.Add(time.Duration(size - into - 1))}
	}
	return always
}

func (p *pair) take(c step.Context, own *side, e step.Event) error {
	at := event.TimeOf(c.Time())
	partners := p.partners(at)
	if p.byTTL {
		visit, err := p.enterVisit(c, at)
		if err != nil {
			return err
		}
		partners = partners.and(visit)
	}
	arrival := kept{event: e.JSON()}
	paired, err := p.match(c, own, at, arrival.event, partners)
	arrival.paired = paired
	if own.outer && (!paired || p.revised) {
		arrival.messageKey = e.MessageKey()
	}
	p.admit(c, own, at, arrival)
	return err
}

// match pairs an event with those that the other side has in a period, and reports whether there were any.
func (p *pair) match(c step.Context, own *side, at event.Time, text []byte, partners period) (paired bool, err error) {
	if own.other.kept.Len(c) == 0 { // as for the first event of every key
		return false, nil
	}
	for where, partner := range own.other.during(c, partners) {
		then, err := where.time()
		if err != nil {
			return false, err
		}
		if !partner.paired {
			p.markPaired(c, own.other, where, partner)
		}
		p.emit(c, own, text, partner.event, max(at, then).Std())
		p.pairs.Add(1)
		paired = true
	}
	return paired, nil
}

func (p *pair) markPaired(c step.Context, own *side, where place, k kept) {
	p.withdrawLone(c, own, k)
	k.paired = true
	k.expired = false
	if !p.revised {
		k.messageKey = nil
	}
	own.kept.Set(c, where, k)
}

// withdrawLone takes an event back if it has left alone.
func (p *pair) withdrawLone(c step.Context, own *side, k kept) {
	if k.expired && own.outer {
		lone := p.emit(c, own, k.event, event.Null, k.leftAt.Std())
		lone.SetMessageKey(k.messageKey)
		lone.Withdraw()
	}
}

// during yields the side's events of a period.
func (s *side) during(c step.Context, over period) iter.Seq2[place, kept] {
	return s.between(c, firstPlace(over[0]), over[1])
}

// between yields the side's events from a place to the last of a time.
func (s *side) between(c step.Context, first place, until event.Time) iter.Seq2[place, kept] {
	return func(yield func(place, kept) bool) {
		var room [placeBytes]byte
		last := appendLastPlace(room[:0], until)
		for where, k := range s.kept.From(c, first) {
			if string(where) > string(last) || !k.retracted && !yield(where, k) {
				return
			}
		}
	}
}

// keep stores an event after the others of its time. Their numbers are below the count
// of events, unless some have been removed since; then it searches for their end.
func (s *side) keep(c step.Context, at event.Time, arrival kept) {
	count := s.kept.Len(c)
	where := placeOf(at, count)
	if count > 0 && s.has(c, where) {
		isFree := func(ahead int) bool { return !s.has(c, placeOf(at, count+ahead)) }
		bound := 1
		for !isFree(bound) {
			bound *= 2
		}
		where = placeOf(at, count+sort.Search(bound, isFree))
	}
	s.kept.Set(c, where, arrival)
}

func (s *side) has(c step.Context, where place) bool {
	_, found := s.kept.Get(c, where)
	return found
}

func (p *pair) emit(c step.Context, own *side, mine, theirs []byte, at time.Time) step.Event {
	if own == &p.right {
		mine, theirs = theirs, mine
	}
	const punctuation = len(`{"":,"":}`)
	text := make(json.RawMessage, 0, len(p.Left.Input)+len(mine)+len(p.Right.Input)+len(theirs)+punctuation)
	text = append(append(event.AppendString(append(text, '{'), p.Left.Input), ':'), mine...)
	text = append(append(event.AppendString(append(text, ','), p.Right.Input), ':'), theirs...)
	result := c.Emit(append(text, '}'))
	result.SetTime(at)
	return result
}
