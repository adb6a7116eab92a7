package task

import (
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
)

// gauge is one job's part of a link's meter, so that workers share nothing until
// the job is accounted for. A link with no meter has none.
// No result depends on a gauge, which alone in this package reads the clock.
type gauge struct {
	flow    report.Flow
	watches [callKinds]report.Stopwatch
}

// callKind keeps apart calls that differ in length, since a sample stands for its own kind only.
type callKind uint8

const (
	batchCall callKind = iota
	eventCall
	dueCall
	callKinds
)

func (t *Task) newGauges() []*gauge {
	gauges := make([]*gauge, len(t.Links))
	for i, link := range t.Links {
		if link.Meter != nil {
			gauges[i] = new(gauge)
			gauges[i].watches[batchCall].Always = link.Meter.Remote
			gauges[i].watches[dueCall].Always = link.Meter.Remote
		}
	}
	return gauges
}

func (g *gauge) begin(kind callKind, arrivals int) {
	g.flow.In += int64(arrivals)
	g.watches[kind].Start()
}

// endBatch follows a link's Apply to the events from first on.
func (t *Task) endBatch(g *gauge, link int, first *event.Event) {
	g.watches[batchCall].Stop()
	for e := first; t.Branches && e != nil; e = e.Next() {
		if e.Fate == event.Active && t.meets(link, e) {
			g.flow.Out++
		}
	}
}

// countReached takes the events that a batch has brought to a link, or to the end of the chain.
// Without branches those are what the link before has passed on, which spares endBatch a walk.
func (t *Task) countReached(j *Job, link, events int) {
	if link > 0 && j.gauges[link-1] != nil && !t.Branches {
		j.gauges[link-1].flow.Out += int64(events)
	}
}

// end follows a call that has left the events from e up to end.
func (g *gauge) end(kind callKind, e, end *event.Event) {
	g.watches[kind].Stop()
	for ; e != end; e = e.Next() {
		if e.Change == event.Retraction {
			continue
		}
		if e.Fate == event.Active {
			g.flow.Out++
		}
		if kind == dueCall && e.Fate != event.Dropped {
			g.flow.Released++
		}
	}
}

// arrivals is 0 for an event that has been counted at its link, or is only the shadow of a result.
func arrivals(e *event.Event) int {
	if e.Fate == event.Held || e.Change == event.Retraction {
		return 0
	}
	return 1
}

// readGauges moves a job's figures to the meters.
func (t *Task) readGauges(j *Job) {
	for i, g := range j.gauges {
		if g == nil {
			continue
		}
		var slowest time.Duration
		for kind := range g.watches {
			total, longest := g.watches[kind].Take()
			g.flow.Seconds += total.Seconds()
			slowest = max(slowest, longest)
		}
		t.Links[i].Meter.Add(g.flow, slowest)
		g.flow = report.Flow{}
	}
}

// NoteBad tells whoever watches the run of a bad event.
func (c *Chain) NoteBad(step string, place event.Place, err error) {
	sampler := c.Env.Notables.Sampler(report.BadEvent, step)
	count := sampler.Draw()
	if count == 0 {
		return
	}
	text := err.Error()
	if c.Redact != nil {
		text = c.Redact(text)
	}
	notable := report.Notable{Key: report.Gist(text), Example: text, Count: count}
	if place != (event.Place{}) {
		notable.Example = place.String() + ": " + text
	}
	sampler.Add(notable)
}
