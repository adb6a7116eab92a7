package sequence

import (
	"fmt"
	"math/bits"
)

// An attempt is a partial match. It never goes back on an event that it has taken.
type attempt struct {
	taken    []taken
	count    int   // of the events that the present item has
	position place // the first that it has not looked at
	adjacent bool  // no event has come since the last that it took
	blocked  bool  // the event of a not has come since then
	tries    int   // events that were in a lane, and did not meet the whole condition
}

type taken struct {
	item int
	place
}

type outcome uint8

const (
	undecided outcome = iota
	matched
	failed
)

func (a *attempt) isUnderWay() bool { return len(a.taken) > 0 }

func (a *attempt) reset() { *a = attempt{taken: a.taken[:0]} }

// latest returns the last event that has been taken. Its item is the present one.
func (a *attempt) latest() taken { return a.taken[len(a.taken)-1] }

func (a *attempt) take(item int, where place) {
	if a.isUnderWay() && a.latest().item != item {
		a.count = 0
	}
	a.count++
	a.taken = append(a.taken, taken{item, where})
	a.position = where.next()
	a.adjacent = true
	a.blocked = false
}

// awaited returns the lanes whose next event may bear on the attempt. There are none once it is decided.
func (t *track) awaited() (lanes laneSet) {
	a := &t.attempt
	present := a.latest().item
	it := &t.items[present]
	admit := func(lane int) {
		next := t.items[lane].next
		if !next || a.adjacent {
			lanes |= 1 << lane
		}
		if next && a.adjacent {
			lanes |= 1 << everyLane
		}
	}
	if a.count < it.max {
		admit(present)
	}
	canGrow := lanes != 0
	if a.count < it.min || a.blocked && !canGrow {
		return lanes
	}
	if it.following < len(t.items) {
		admit(it.following)
		if lanes == 0 {
			return 0
		}
	}
	for not := present + 1; not < it.following && !a.blocked; not++ {
		admit(not)
	}
	return lanes
}

// verdict is the outcome if no other event comes.
func (t *track) verdict() outcome {
	a := &t.attempt
	if a.latest().item == t.last && a.count >= t.items[t.last].min && !a.blocked {
		return matched
	}
	return failed
}

// pursue takes the attempt through the events up to the frontier.
func (in *instance) pursue() outcome {
	a := &in.attempt
	in.bound.reset(len(in.items))
	if in.isHopeless() {
		return failed
	}
	deadline := in.deadline(in.cursor.at)
	for in.err == nil {
		awaited := in.awaited()
		if awaited == 0 {
			return in.verdict()
		}
		where, lanes := in.seekAny(awaited, a.position)
		switch {
		case where.at >= deadline && deadline <= in.frontier:
			return in.verdict()
		case where.at > in.frontier:
			return undecided
		}
		if !in.offer(where, lanes) {
			return failed
		}
		if a.tries > in.step.settings.MaxTries {
			in.report(in.get(0, in.cursor), fmt.Errorf("the partial match that starts with this event has tried more than max_tries (%d) events in vain; "+
				"add to key what the conditions compare, give them a part that reads no earlier item, shorten within, or raise max_tries", in.step.settings.MaxTries))
			return failed
		}
	}
	return undecided
}

// isHopeless spares a new attempt the events of a long item, if a later one has none at all.
func (in *instance) isHopeless() bool {
	deadline := in.deadline(in.cursor.at)
	if len(in.attempt.taken) > 1 || deadline > in.frontier {
		return false
	}
	for item := in.items[0].following; item < in.last; item = in.items[item].following {
		if in.seek(item, in.cursor).at >= deadline {
			return true
		}
	}
	return false
}

// seekAny returns the first event from a place on in any of some lanes, and which of them have it.
func (in *instance) seekAny(among laneSet, from place) (first place, lanes laneSet) {
	first = noPlace
	in.work += bits.OnesCount32(uint32(among))
	for lane := range among.all() {
		where := in.seek(lane, from)
		if where.before(first) {
			first, lanes = where, 0
		}
		if where == first {
			lanes |= 1 << lane
		}
	}
	return first, lanes
}

// offer shows the attempt an event of some awaited lanes, and reports whether it survives.
// An item that has enough gives way to the one that follows.
func (in *instance) offer(where place, lanes laneSet) bool {
	a := &in.attempt
	present := a.latest().item
	following := in.items[present].following
	meets := func(item int) bool { return lanes.has(item) && in.meets(item, where) }
	switch {
	case meets(following):
		if a.blocked {
			return false
		}
		a.take(following, where)
	case meets(present):
		a.take(present, where)
	default:
		for not := present + 1; not < following; not++ {
			a.blocked = a.blocked || meets(not)
		}
		a.position = where.next()
		a.adjacent = false
		if lanes&^(1<<everyLane) != 0 {
			a.tries++
		}
	}
	return true
}

// meets reports whether an event in an item's lane meets its whole condition.
func (in *instance) meets(item int, where place) bool {
	it := &in.items[item]
	if it.reads == nil {
		return true
	}
	in.bind(in.timed)
	e := in.restore(in.get(item, where))
	e.Time = where.at
	var err error
	for _, earlier := range it.reads {
		if err == nil {
			err = e.Set(in.items[earlier].field, in.bound.values[earlier])
		}
	}
	holds := false
	if err == nil {
		holds, err = it.when.Bool(e, in.ctx.Tables.Lookup)
	}
	if err != nil {
		in.report(in.get(item, where), fmt.Errorf("%s: %w", it.setting, err))
	}
	return holds
}
