package pair

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// A visit is a run of a key's events, of both sides, each less than the ttl after
// the one before. Only events of one visit pair, and they expire a ttl after its last.
// A late event may join an earlier visit, or make two into one.
//
// Visits are worked out from the kept events. Only the start of the latest is stored,
// which spares most events that work.
type visits struct {
	since step.Value[int64]
	// These have the time of any of a visit's events. The latest visit also ends with the step's ttl.
	visitEnds, visitFrees step.Timer[int64]
	visitRests            step.Timer[visitRest]
}

func (p *pair) setupVisits(s *step.Setup) {
	p.since = step.NewValue[int64](s, "latest visit since")
	p.visitEnds = step.NewTimer(s, "end of a visit", p.endVisit)
	// Timers of one time fire in order of name. This one must precede any other end of its
	// visit, which at the end of the input would find only some of the events still there.
	p.visitRests = step.NewTimer(s, "continued end of a visit", p.expireVisit)
	p.visitFrees = step.NewCleanupTimer(s, "cleanup of a visit", p.freeVisit)
	if p.byTTL {
		s.OnExpiry(func(c step.Context) error { return p.endVisit(c, int64(event.TimeOf(c.Latest()))) })
	}
}

// latestOf returns the time of the key's latest event, or NoTime.
func latestOf(c step.Context) event.Time {
	if c.Latest().IsZero() {
		return event.NoTime
	}
	return event.TimeOf(c.Latest())
}

// enterVisit returns the visit of an event that is about to be kept, and pairs the
// events of any two that it makes into one.
func (p *pair) enterVisit(c step.Context, at event.Time) (period, error) {
	latest := latestOf(c)
	since, found := p.since.Get(c)
	continues := at < latest.Add(p.TTL)
	if found && continues && event.Time(since) <= min(at, latest) {
		return period{event.Time(since), max(at, latest)}, nil
	}
	visit, err := p.visitOf(c, at)
	if err != nil {
		return visit, err
	}
	if visit[1] >= latest {
		p.since.Set(c, int64(visit[0]))
	}
	if latest != event.NoTime && !continues {
		p.awaitVisitEnd(c, latest)
	}
	endsWithTTL := visit[1] == at && at >= latest && !c.Time().After(c.Now())
	if !endsWithTTL {
		p.awaitVisitEnd(c, visit[1])
	}
	return visit, p.bridge(c, at, visit)
}

func (p *pair) awaitVisitEnd(c step.Context, last event.Time) {
	p.visitEnds.Set(c, last.Add(p.TTL).Std(), int64(last))
}

// visitOf returns the times of the first and the last event of the visit that a time is in.
func (p *pair) visitOf(c step.Context, at event.Time) (period, error) {
	first, err := p.firstOfVisit(c, at)
	if err != nil {
		return period{}, err
	}
	last, err := p.lastOfVisit(c, at)
	return period{first, last}, err
}

func (p *pair) firstOfVisit(c step.Context, at event.Time) (event.Time, error) {
	for {
		before, err := p.firstFrom(c, at.Add(1-p.TTL))
		if err != nil || before >= at {
			return at, err
		}
		at = before
	}
}

func (p *pair) lastOfVisit(c step.Context, at event.Time) (event.Time, error) {
	for {
		after, err := p.firstFrom(c, at.Add(1))
		if err != nil || after >= at.Add(p.TTL) {
			return at, err
		}
		at = after
	}
}

// firstFrom returns the first time of a kept event that is not before another, or MaxTime.
func (p *pair) firstFrom(c step.Context, from event.Time) (event.Time, error) {
	first := event.MaxTime
	for _, own := range p.sides() {
		if own.kept.Len(c) == 0 {
			continue
		}
		for where := range own.kept.From(c, firstPlace(from)) {
			at, err := where.time()
			if err != nil {
				return first, err
			}
			first = min(first, at)
			break
		}
	}
	return first, nil
}

// bridge pairs the events before a time with those after it, if they were two visits without it.
func (p *pair) bridge(c step.Context, at event.Time, visit period) error {
	if at == visit[0] || at == visit[1] {
		return nil
	}
	after, err := p.firstFrom(c, at)
	if err != nil || after == at {
		return err
	}
	before, err := p.firstFrom(c, after.Add(1-p.TTL))
	if err != nil || before < after {
		return err
	}
	for _, own := range p.sides() {
		for where, k := range own.during(c, period{visit[0], at}) {
			then, err := where.time()
			if err != nil {
				return err
			}
			paired, err := p.match(c, own, then, k.event, p.partners(then).and(period{after, visit[1]}))
			if err != nil {
				return err
			}
			if paired && !k.paired {
				p.markPaired(c, own, where, k)
			}
		}
	}
	return nil
}

// endVisit lets a visit's lone events leave, or follows the visit if it has grown.
// A long visit is followed many times, so its start is looked for only at its end.
func (p *pair) endVisit(c step.Context, member int64) error {
	last, err := p.lastOfVisit(c, event.Time(member))
	if err != nil {
		return err
	}
	end := last.Add(p.TTL).Std()
	if end.After(c.Time()) {
		p.awaitVisitEnd(c, last)
		return nil
	}
	since, found := p.since.Get(c)
	visit := period{event.Time(since), last}
	isLatest := found && since <= member && last == latestOf(c)
	if !isLatest {
		visit[0], err = p.firstOfVisit(c, event.Time(member))
		if err != nil {
			return err
		}
	}
	return p.expireVisit(c, visitRest{Visit: visit, Todo: remainder{over: visit}})
}

// A visitRest is what is left to do at the end of a visit.
type visitRest struct {
	Visit period    `json:"visit"`
	Side  int       `json:"side"` // the first that is not done
	Todo  remainder `json:"todo"` // of that side
}

// expireVisit lets lone events leave, and sets itself again if there are too many.
func (p *pair) expireVisit(c step.Context, rest visitRest) (err error) {
	last := rest.Visit[1]
	end := last.Add(p.TTL).Std()
	for sides := p.sides(); rest.Side < len(sides); rest.Side++ {
		if next := p.expire(c, sides[rest.Side], rest.Todo, end); next != "" {
			rest.Todo, err = rest.Todo.from(next)
			p.visitRests.Set(c, end, rest)
			return err
		}
		rest.Todo = remainder{over: rest.Visit}
	}
	p.visitFrees.Set(c, end, int64(last))
	return nil
}

// freeVisit removes a visit's events. If it has grown, its new end sees to that.
func (p *pair) freeVisit(c step.Context, member int64) error {
	visit, err := p.visitOf(c, event.Time(member))
	if err != nil || visit[1].Add(p.TTL).Std().After(c.Time()) {
		return err
	}
	if since, _ := p.since.Get(c); event.Time(since) <= visit[1] {
		p.since.Clear(c)
	}
	if err := p.left.free(c, remainder{over: visit}); err != nil {
		return err
	}
	return p.right.free(c, remainder{over: visit})
}
