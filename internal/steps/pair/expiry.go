package pair

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// maxChanged is how many events a timer changes before it sets itself again, so that
// the task can write and commit in between.
const maxChanged = 2048

// awaitEnd sets the timer for when an event's partners, by within or tumble, should all have come.
func (p *pair) awaitEnd(c step.Context, own *side, at event.Time) {
	partners := p.partners(at)
	if p.Within > 0 {
		own.ends.Set(c, partners[1].Add(1).Std(), period{at, at})
	} else if p.Tumble > 0 {
		own.ends.Set(c, partners[1].Add(1).Std(), partners)
	}
}

// end is the handler of that timer.
func (p *pair) end(c step.Context, own *side, over period) error {
	rest := p.expire(c, own, over, c.Time().Add(-1), maxChanged)
	if rest == "" {
		own.frees.Set(c, c.Time(), p.wholeOf(over))
		return nil
	}
	from, err := rest.time()
	own.ends.Set(c, c.Time(), period{from, over[1]})
	return err
}

// wholeOf returns the period that a timer was first set for, given what is left of it.
func (p *pair) wholeOf(rest period) period {
	if p.Tumble > 0 {
		rest[0] = min(rest[0], p.partners(rest[1])[0])
	}
	return rest
}

// expire lets up to so many events of a period that have no partner leave at a time.
// It returns the first that is left to do, or "".
func (p *pair) expire(c step.Context, own *side, over period, at time.Time, limit int) (rest place) {
	final := event.TimeOf(c.Horizon()) == event.MaxTime // and no cleanup will follow
	for where, k := range own.during(c, over) {
		alone := !k.paired && !k.expired
		if !alone && !final {
			continue
		}
		limit--
		if limit < 0 {
			return where
		}
		if final {
			own.kept.Delete(c, where)
		} else {
			k.expired, k.leftAt = true, event.TimeOf(at)
			own.kept.Set(c, where, k)
		}
		if alone {
			p.unmatched.Add(1)
		}
		if alone && own.outer {
			p.emit(c, own, k.event, event.Null, at).SetMessageKey(k.messageKey)
		}
	}
	return ""
}

// free removes the side's events of a period.
func (s *side) free(c step.Context, over period) error {
	last := place(appendLastPlace(nil, over[1]))
	count := 0
	for where := range s.kept.From(c, firstPlace(over[0])) {
		if where > last {
			break
		}
		count++
		if count > maxChanged {
			from, err := where.time()
			s.frees.Set(c, c.Time(), period{from, over[1]})
			return err
		}
		s.kept.Delete(c, where)
	}
	return nil
}
