// Package pair is the step that joins the events of two inputs. It is written
// with the public step package.
package pair

import (
	"encoding/json"
	"math"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// pair keeps each event until no partner that is on time can come for it.
//
// A result is never earlier than the event or the timer that caused it, so it is
// late for a later step only if that event was.
type pair struct {
	*config.Pair
	left, right      side
	pairs, unmatched *atomic.Int64
}

// A side is the kept events of one input.
type side struct {
	*config.Side
	other *side
	outer bool // its events leave even if they find no partner
	kept  step.Map[place, kept]
	ends  step.Timer[period]
}

func (p *pair) setup(s *step.Setup, _ struct{}) error {
	p.left = side{Side: p.Left, other: &p.right, outer: p.Kind != "inner"}
	p.right = side{Side: p.Right, other: &p.left, outer: p.Kind == "full"}
	for _, own := range []*side{&p.left, &p.right} {
		own.kept = step.NewMap[place, kept](s, own.Input)
		own.ends = step.NewTimer(s, "end of "+own.Input+" events", func(c step.Context, over period) error {
			rest := p.release(c, own, over, c.Time().Add(-1), maxReleased)
			if rest == "" {
				return nil
			}
			from, err := rest.time()
			own.ends.Set(c, c.Time(), period{from, over[1]})
			return err
		})
		s.OnInput(own.Input, func(c step.Context, e step.Event) error { return p.take(c, own, e) }, own.Key...)
	}
	s.OnNoKey(func(c step.Context, e step.Event) error {
		own := &p.left
		e.Drop()
		if e.Input() != own.Input {
			own = own.other
		}
		p.unmatched.Add(1)
		if own.outer {
			p.emit(c, own, e.JSON(), event.Null, c.Time())
		}
		return nil
	})
	s.OnExpiry(func(c step.Context) error {
		p.release(c, &p.left, always, c.Time(), math.MaxInt)
		p.release(c, &p.right, always, c.Time(), math.MaxInt)
		return nil
	})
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
	arrival := kept{event: e.JSON()}
	e.Drop()
	for where, partner := range own.other.kept.From(c, firstPlace(partners[0])) {
		then, err := where.time()
		if err != nil {
			return err
		} else if then > partners[1] {
			break
		}
		p.emit(c, own, arrival.event, partner.event, max(at, then).Std())
		p.pairs.Add(1)
		arrival.paired = true
		if !partner.paired {
			own.other.kept.Set(c, where, kept{event: partner.event, paired: true})
		}
	}
	if own.outer && !arrival.paired {
		arrival.messageKey = e.MessageKey()
	}
	own.keep(c, at, arrival)
	if p.Within > 0 {
		own.ends.Set(c, partners[1].Add(1).Std(), period{at, at})
	} else if p.Tumble > 0 {
		own.ends.Set(c, partners[1].Add(1).Std(), partners)
	}
	return nil
}

func (s *side) keep(c step.Context, at event.Time, arrival kept) {
	for n := s.kept.Len(c); ; n++ {
		where := placeOf(at, n)
		if _, taken := s.kept.Get(c, where); !taken {
			s.kept.Set(c, where, arrival)
			return
		}
	}
}

// maxReleased is how many events a timer frees before it sets itself again, so that
// the task can write and commit in between.
const maxReleased = 2048

// release frees up to so many events of a period, and returns the first that is left, or "".
func (p *pair) release(c step.Context, own *side, over period, at time.Time, limit int) (rest place) {
	last := lastPlace(over[1])
	for where, k := range own.kept.From(c, firstPlace(over[0])) {
		if where > last {
			break
		}
		limit--
		if limit < 0 {
			return where
		}
		own.kept.Delete(c, where)
		if k.paired {
			continue
		}
		p.unmatched.Add(1)
		if own.outer {
			p.emit(c, own, k.event, event.Null, at).SetMessageKey(k.messageKey)
		}
	}
	return ""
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
