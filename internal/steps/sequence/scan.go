package sequence

import (
	"bytes"

	"example.com/garnish/internal/data/event"
)

const (
	// maxWork is about how many entries one call of Advance reads or removes, so that the
	// task can write and commit in between.
	maxWork = 4096
	// bytesPerWork is how much of an emitted match counts as one entry.
	bytesPerWork = 256
)

// scanTo decides the starts that the events up to a time are enough for, and sets the timer.
func (in *instance) scanTo(until event.Time) {
	if in.number < 0 && until > max(in.newest, in.frontier) {
		return // a retired pattern cannot know what has come since
	}
	in.frontier = until
	if in.redo.phase == gathered || in.redo.phase == owed {
		in.rewind()
	}
	for more := true; more && in.err == nil; {
		in.leap()
		more = in.decideNext()
		if in.work >= maxWork {
			in.wakeBy(until)
			return
		}
	}
	if in.redo.phase == rewound && !in.withdrawBefore(noPlace) {
		in.wakeBy(until)
		return
	}
	in.redo = redo{}
	in.awaitNext()
}

// rewind moves the cursor back to the first start that the late events bear on.
func (in *instance) rewind() {
	in.redo.phase = rewound
	first := in.firstStart(in.redo.from)
	if !first.before(in.cursor) {
		return
	}
	in.cursor = first
	for start, stored := range in.from(matchLane, in.firstStart(first.at)) {
		if !start.before(first) {
			break
		}
		in.cursor = laterOf(in.cursor, in.decode(stored).last.next())
	}
}

// leap ends a redo once the rest of it would change nothing.
func (in *instance) leap() {
	r := &in.redo
	if r.phase != rewound || in.attempt.isUnderWay() {
		return
	}
	if r.until.before(in.cursor) || !in.cursor.before(r.resume) {
		in.cursor = laterOf(in.cursor, r.resume)
		*r = redo{}
	}
}

// decideNext works on the first start that is not decided, and reports whether to go on.
func (in *instance) decideNext() bool {
	if !in.attempt.isUnderWay() {
		start := in.nextStart()
		if start.at > in.frontier {
			return false
		}
		if in.redo.phase == rewound && start != in.cursor {
			if in.withdrawBefore(start) {
				in.cursor = start
			}
			return true // the redo may be over
		}
		in.cursor = start
		in.attempt.take(0, start)
	}
	outcome := in.pursue()
	switch outcome {
	case undecided:
		return false
	case matched:
		m := in.assemble()
		in.settle(&m)
		in.cursor = m.last.next()
	case failed:
		in.settle(nil)
		in.cursor = in.cursor.next()
	}
	in.attempt.reset()
	return true
}

// nextStart passes over those that have no event of the last item within reach.
func (in *instance) nextStart() place {
	in.work++
	end := in.seek(in.last, in.cursor)
	switch {
	case end.at > in.frontier:
		return noPlace
	case in.last == 0:
		return end
	}
	return in.seek(0, laterOf(in.cursor, in.firstStart(end.at)))
}

// settle makes a match, or nil, the result of the start at the cursor.
func (in *instance) settle(m *match) {
	start := in.cursor
	stands := false
	if in.redo.phase == rewound {
		stands = in.displace(start, m)
	}
	if m == nil {
		return
	}
	if !stands {
		in.emit(m)
		in.countMatch()
	}
	if in.step.reviser != nil || in.ctx.Store.Durable() {
		in.value = m.append(in.value[:0])
		in.set(matchLane, start, in.value)
	}
}

// displace withdraws the old matches that start at a place, or inside the new one. It
// reports whether that is the same as the old, and so need not be emitted.
func (in *instance) displace(start place, m *match) (stands bool) {
	last := start
	if m != nil {
		last = m.last
	}
	for where, stored := range in.from(matchLane, start) {
		if last.before(where) {
			break
		}
		old := in.decode(stored)
		if m != nil && where == start && old.at == m.at && bytes.Equal(old.text, m.text) {
			stands = true
			in.redo.until = laterOf(in.redo.until, old.last)
		} else {
			in.withdraw(where, &old)
		}
	}
	return stands
}

// withdrawBefore takes back the matches from the cursor up to a place, and reports whether it got to them all.
func (in *instance) withdrawBefore(end place) bool {
	for where, stored := range in.from(matchLane, in.cursor) {
		if !where.before(end) {
			break
		}
		if in.work >= maxWork {
			return false
		}
		old := in.decode(stored)
		in.withdraw(where, &old)
	}
	return true
}

func (in *instance) decode(stored []byte) match {
	m, err := readMatch(stored)
	in.fail(err)
	return m
}

// awaitNext sets the timer for when there may next be a match.
func (in *instance) awaitNext() {
	beyond := place{at: in.frontier + 1}
	if !in.attempt.isUnderWay() {
		in.wakeBy(in.seek(in.last, beyond).at)
		return
	}
	wake := in.deadline(in.cursor.at)
	for lane := range in.awaited().all() {
		wake = min(wake, in.seek(lane, beyond).at)
	}
	in.wakeBy(wake)
}
