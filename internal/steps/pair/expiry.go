package pair

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// maxChanged is how many events a timer changes before it sets itself again, so that
// the task can write and commit in between.
const maxChanged = 2048

// endOf returns when an event's partners, by within or tumble, should all have come, and
// the times of the events that share that end. Without either setting, there is none.
func (p *pair) endOf(at event.Time) (end time.Time, sharing period, ok bool) {
	partners := p.partners(at)
	sharing = partners
	if p.Within > 0 {
		sharing = period{at, at}
	}
	return partners[1].Add(1).Std(), sharing, p.Within > 0 || p.Tumble > 0
}

// awaitEnd sets the timer for an event's end.
func (p *pair) awaitEnd(c step.Context, own *side, at event.Time) {
	if end, sharing, ok := p.endOf(at); ok {
		own.ends.Set(c, end, remainder{over: sharing})
	}
}

// admit keeps an event. One that has a partner needs no timer for its end. If its end has
// passed, that is dealt with at once, since the timer would go through all the events that
// share it, for each late one.
func (p *pair) admit(c step.Context, own *side, at event.Time, arrival kept) {
	end, sharing, ok := p.endOf(at)
	switch {
	case !ok:
	case arrival.paired:
		own.frees.Set(c, end, remainder{over: sharing})
	case end.After(c.Watermark()):
		own.ends.Set(c, end, remainder{over: sharing})
	default:
		p.leaveAlone(c, own, &arrival, end.Add(-1))
		own.frees.Set(c, end, remainder{over: sharing})
	}
	own.keep(c, at, arrival)
}

// end is the handler of the timer.
func (p *pair) end(c step.Context, own *side, todo remainder) error {
	next := p.expire(c, own, todo, c.Time().Add(-1))
	if next == "" {
		own.frees.Set(c, c.Time(), remainder{over: p.wholeOf(todo.over)})
		return nil
	}
	rest, err := todo.from(next)
	own.ends.Set(c, c.Time(), rest)
	return err
}

// wholeOf returns the period that a timer was first set for, given what is left of it.
func (p *pair) wholeOf(rest period) period {
	if p.Tumble > 0 {
		rest[0] = min(rest[0], p.partners(rest[1])[0])
	}
	return rest
}

// expire lets up to maxChanged events of a period that have no partner leave at a time.
// It returns the first that is left to do, or "".
func (p *pair) expire(c step.Context, own *side, todo remainder, at time.Time) (next place) {
	final := event.TimeOf(c.Horizon()) == event.MaxTime // and no cleanup will follow
	if own.kept.Len(c) == 0 {
		return ""
	}
	limit := maxChanged
	for where, k := range own.between(c, todo.first(), todo.over[1]) {
		alone := !k.paired && !k.expired
		if !alone && !final {
			continue
		}
		limit--
		if limit < 0 {
			return where
		}
		if alone {
			p.leaveAlone(c, own, &k, at)
		}
		if final {
			own.kept.Delete(c, where)
		} else {
			own.kept.Set(c, where, k)
		}
	}
	return ""
}

// leaveAlone marks an event as having found no partner in time, and emits it if its side is outer.
func (p *pair) leaveAlone(c step.Context, own *side, k *kept, at time.Time) {
	k.expired = true
	k.leftAt = event.TimeOf(at)
	p.unmatched.Add(1)
	if own.outer {
		p.emit(c, own, k.event, event.Null, at).SetMessageKey(k.messageKey)
	}
}

// free removes the side's events of a period.
func (s *side) free(c step.Context, todo remainder) error {
	last := place(appendLastPlace(nil, todo.over[1]))
	count := 0
	for where := range s.kept.From(c, todo.first()) {
		if where > last {
			break
		}
		count++
		if count > maxChanged {
			rest, err := todo.from(where)
			s.frees.Set(c, c.Time(), rest)
			return err
		}
		s.kept.Delete(c, where)
	}
	return nil
}
