package task

import (
	"cmp"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// clock works out a task's watermark and its horizon.
//
// The watermark is the least of its partitions', each of which is the newest time
// seen there less the lateness. A partition that has been looked at and found
// silent for its idle time holds nothing back, and when all are so, the watermark
// moves with the time of those looks. It never goes back.
//
// The horizon is made in the same way with the late limit, but silence does not move it.
type clock struct {
	now       event.Time
	watermark event.Time
	progress  event.Time // what the horizon is lateLimit behind
	horizon   event.Time
	freed     event.Time            // the greatest of freedBy, or that of a savepoint
	inherited event.Time            // see operator.Context
	freedBy   map[string]event.Time // operator.Context.Freed, by step
	moved     bool                  // since it was saved

	partitions []partitionClock
	lateLimit  time.Duration // the longest of any input
	silentFrom event.Time    // the watermark when the last event came
	warner     *report.Warner
}

type partitionClock struct {
	name                    string
	lateness, idleTimeout   time.Duration
	untimed, relayed, empty bool

	watermark event.Time
	newest    event.Time // of its events, leaving out those that are still ahead
	// settled is what the horizon goes by. It is newest, but where events may come
	// in any order it gets there only at their end.
	settled     event.Time
	ahead       futureTimes
	lastEventAt event.Time // the wall time of its last event, or of the start
	caughtUp    event.Time // a wall time by which all that it held has been read
	idle        bool       // also once it has ended
}

func newClock(partitions []Partition, lateLimit time.Duration, warner *report.Warner) clock {
	c := clock{now: event.NoTime, watermark: event.NoTime, progress: event.NoTime, horizon: event.NoTime, freed: event.NoTime, silentFrom: event.NoTime, warner: warner}
	c.lateLimit = lateLimit
	c.inherited = event.NoTime
	c.freedBy = map[string]event.Time{}
	for _, p := range partitions {
		c.partitions = append(c.partitions, partitionClock{
			name:        cmp.Or(p.Name, p.Intake.Name),
			lateness:    p.Lateness,
			idleTimeout: p.Idle,
			untimed:     p.Untimed,
			empty:       p.Empty,
			idle:        p.Empty,
			relayed:     p.Relayed,
			watermark:   event.NoTime,
			newest:      event.NoTime,
			settled:     event.NoTime,
			lastEventAt: event.NoTime,
			caughtUp:    event.NoTime,
		})
	}
	return c
}

// tick sets the wall time, which lets the times count that it has reached.
func (c *clock) tick(now event.Time) {
	c.now = max(c.now, now)
	for i := range c.partitions {
		p := &c.partitions[i]
		if reached := p.ahead.takeUpTo(c.now); reached != event.NoTime {
			c.moved = true
			c.admit(p, reached)
		}
	}
}

// observe takes an event's time or, from a relayed partition, its senders' watermark.
func (c *clock) observe(partition int, at event.Time, place event.Place) {
	p := &c.partitions[partition]
	switch {
	case p.untimed:
		c.admit(p, c.now)
	case p.relayed && at <= p.newest: // a sender's heartbeat does not end a silence
	case p.relayed || at <= c.now:
		c.admit(p, at)
	case operator.FarFuture(at, c.now):
		c.warner.Warnf("far ahead "+p.name, "%s: the time %s is far ahead of the clock, so it moves no watermark", place, at.AppendRFC3339(nil))
		fallthrough
	default:
		c.moved = p.ahead.add(at) || c.moved
	}
}

func (c *clock) admit(p *partitionClock, at event.Time) {
	p.lastEventAt = c.now
	p.idle = false
	if at > p.newest {
		p.newest = at
		if p.lateness == config.NeverLate {
			return
		}
		if !p.relayed {
			p.settled = at
		}
		p.watermark = max(p.watermark, at.Add(-p.lateness))
		c.moved = true
	}
	c.raise(c.minWatermark())
	c.raiseHorizon()
	c.silentFrom = c.watermark
}

// settle takes note, at the end of a job, of which partitions have nothing to read.
func (c *clock) settle(j *Job) {
	lastEventAt, greatest, live := event.NoTime, c.silentFrom, false
	for i := range c.partitions {
		p := &c.partitions[i]
		if p.lastEventAt == event.NoTime {
			p.lastEventAt = c.now
		}
		if p.untimed {
			p.watermark = c.now
			p.settled = c.now
			p.lastEventAt = c.now
		}
		if p.relayed {
			p.settled = j.Progress
		} else if j.Final && p.newest > p.settled {
			p.settled = p.newest
			c.moved = true
		}
		silent := p.relayed || p.caughtUp >= p.lastEventAt.Add(p.idleTimeout)
		p.idle = p.empty || j.Status[i] == Ended || j.Status[i] == CaughtUp && silent
		lastEventAt = max(lastEventAt, p.lastEventAt)
		greatest = max(greatest, p.watermark)
		live = live || j.Status[i] != Ended
	}
	if earliest := c.minWatermark(); earliest != event.MaxTime {
		c.raise(earliest)
	} else if caughtUp := c.caughtUp(); live && caughtUp >= lastEventAt {
		c.raise(greatest.Add(time.Duration(caughtUp - lastEventAt)))
	}
	c.raiseHorizon()
}

// noteLooks takes note, at the end of a job, of when each partition was last read to its end.
func (c *clock) noteLooks(j *Job) {
	for i := range c.partitions {
		p := &c.partitions[i]
		p.caughtUp = max(p.caughtUp, min(j.CaughtUp[i], c.now))
		if p.empty || j.Status[i] == Ended {
			p.caughtUp = c.now
		}
	}
}

// caughtUp returns a wall time by which all that any partition held has been read.
func (c *clock) caughtUp() event.Time {
	earliest := c.now
	for i := range c.partitions {
		earliest = min(earliest, c.partitions[i].caughtUp)
	}
	return earliest
}

// minWatermark returns MaxTime if every partition is idle.
func (c *clock) minWatermark() event.Time {
	earliest := event.MaxTime
	for i := range c.partitions {
		if p := &c.partitions[i]; !p.idle {
			earliest = min(earliest, p.watermark)
		}
	}
	return earliest
}

func (c *clock) raise(watermark event.Time) {
	if watermark > c.watermark {
		c.watermark = watermark
		c.moved = true
	}
}

// raiseHorizon goes by the slowest partition that is not idle or, if all are, by the fastest.
func (c *clock) raiseHorizon() {
	slowest, fastest := event.MaxTime, event.NoTime
	for i := range c.partitions {
		p := &c.partitions[i]
		fastest = max(fastest, p.settled)
		if !p.idle {
			slowest = min(slowest, p.settled)
		}
	}
	if progress := min(slowest, fastest); progress > c.progress {
		c.progress = progress
		c.horizon = max(c.horizon, operator.Behind(progress, c.lateLimit))
	}
}

// stamps returns what the next event of a partition is judged by. The task's watermark
// goes with it too, because a step's may be held back further after a restart than before.
func (c *clock) stamps(partition int) (watermark, newest event.Time) {
	p := &c.partitions[partition]
	if p.relayed {
		return c.watermark, event.NoTime
	}
	return max(c.watermark, p.watermark), p.settled
}
