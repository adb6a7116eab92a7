package correct

import (
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// A gate is a place in the section where an event may have to wait: a join's delay, or its
// wait. The event is then kept like any other, but nothing comes of it until the
// gate lets it pass or its deadline opens the gate. A revision waits at none.
type gate struct {
	link, table int
	length      time.Duration
	isDelay     bool
	eventClock  bool
}

const (
	noGate = -1
	// maxGates is how many queues there are for deadlines. Any further gates are always open.
	maxGates = 0x100 - firstGateQueue
)

func gatesOf(links []task.Link) (gates []gate) {
	for i, link := range links {
		patient, ok := link.Step.(operator.Patient)
		if !ok || !link.Corrected {
			continue
		}
		p := patient.Patience()
		if p.Delay > 0 {
			gates = append(gates, gate{link: i, table: p.Table, length: p.Delay, isDelay: true})
		}
		if p.Wait > 0 {
			gates = append(gates, gate{link: i, table: p.Table, length: p.Wait, eventClock: p.EventClock})
		}
	}
	return gates[:min(len(gates), maxGates)]
}

// passGates joins the group, and returns the gate that holds one of its events, or noGate.
func (v *evaluator) passGates(link int, join operator.Patient, firstGate int) int {
	wait := noGate
	for number := firstGate; number < len(v.gates); number++ {
		g := &v.gates[number]
		switch {
		case g.link != link:
		case !g.isDelay:
			wait = number
		case v.group[0].Time.Add(g.length) > v.tables.CurrentAsOf[g.table]:
			return number
		}
	}
	join.ApplyNow(v.tables, v.group, wait != noGate)
	if slices.ContainsFunc(v.group, func(e *event.Event) bool { return e.Fate == event.Held }) {
		return wait
	}
	return noGate
}

// deadlines is those of the events at one gate.
type deadlines struct {
	*state.Timers
	// On the event clock, confirmed is a watermark since which the table has been heard from.
	// The next is to be candidate, which was reached at the wall time since.
	confirmed, candidate, since event.Time
}

// openDeadlines also finds the queues of gates that an edit has removed, and counts the events in all.
func (k *keeper) openDeadlines() {
	count := len(k.gates)
	for _, queue := range k.ctx.Space.Queues() {
		count = max(count, int(queue)-firstGateQueue+1)
	}
	for number := range count {
		queue := k.ctx.Space.Timers(byte(firstGateQueue + number))
		k.deadlines = append(k.deadlines, deadlines{Timers: queue, confirmed: event.NoTime, candidate: event.NoTime, since: event.NoTime})
		for range queue.From(state.Timer{At: event.NoTime}) {
			k.parked++
		}
	}
}

// deadlineAt returns that of an event which comes to a gate now.
func (k *keeper) deadlineAt(number int, at event.Time) event.Time {
	g := &k.gates[number]
	switch {
	case g.isDelay:
		return min(at, k.ctx.Now).Add(g.length)
	case g.eventClock:
		return max(k.ctx.Watermark, min(at, k.ctx.Now), event.MinTime).Add(g.length)
	}
	return k.ctx.Now.Add(g.length)
}

// openUntil returns the last deadline that has passed at a gate. None has until the
// table has been heard from after it, since its source may be down and have the row.
func (k *keeper) openUntil(number int) event.Time {
	if k.ctx.Final || number >= len(k.gates) {
		return event.MaxTime
	}
	g, d := &k.gates[number], &k.deadlines[number]
	current := k.ctx.Tables.CurrentAsOf[g.table]
	if !g.eventClock {
		return current
	}
	if current >= d.since {
		d.confirmed, d.candidate, d.since = d.candidate, k.ctx.Watermark, k.ctx.Now
	}
	if current >= d.since {
		d.confirmed = d.candidate
	}
	return d.confirmed
}

// overdue returns the timer of an event whose deadline has passed.
func (k *keeper) overdue() (state.Timer, bool) {
	if k.parked == 0 {
		return state.Timer{}, false
	}
	for number, queue := range k.deadlines {
		if timer, ok := queue.Peek(k.openUntil(number)); ok {
			return timer, true
		}
	}
	k.hurry()
	return state.Timer{}, false
}

func (k *keeper) hurry() {
	if k.hurriedAt == k.ctx.Now || k.ctx.Hurry == nil {
		return
	}
	k.hurriedAt = k.ctx.Now
	for number, g := range k.gates {
		if k.deadlines[number].Next() != event.MaxTime {
			k.ctx.Hurry(g.table)
		}
	}
}
