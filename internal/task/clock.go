package task

import (
	"cmp"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// clock works out a task's watermark: the least of its partitions', each of
// which is the greatest time seen there less the lateness allowed. A partition
// that has been caught up and silent for its idle time holds nothing back, and
// when all are so, the watermark moves with the wall clock. It never goes back.
type clock struct {
	now       event.Time
	watermark event.Time
	moved     bool // since it was saved

	partitions []partitionClock
	silentFrom event.Time // the watermark when the last event came
	warner     *report.Warner
}

type partitionClock struct {
	name                  string
	lateness, idleTimeout time.Duration
	untimed, empty        bool
	watermark             event.Time
	lastEventAt           event.Time // the wall time of its last event, or of the start
	caughtUp              event.Time // a wall time by which all that it held has been read
	idle                  bool       // also once it has ended
}

func newClock(partitions []Partition, warner *report.Warner) clock {
	c := clock{now: event.NoTime, watermark: event.NoTime, silentFrom: event.NoTime, warner: warner}
	for _, p := range partitions {
		c.partitions = append(c.partitions, partitionClock{
			name: cmp.Or(p.Name, p.Intake.Name), lateness: p.Lateness, idleTimeout: p.Idle, untimed: p.Untimed,
			watermark: event.NoTime, lastEventAt: event.NoTime, caughtUp: event.NoTime,
			empty: p.Empty, idle: p.Empty,
		})
	}
	return c
}

func (c *clock) observe(partition int, at event.Time, place event.Place) {
	p := &c.partitions[partition]
	p.lastEventAt, p.idle = c.now, false
	if p.untimed {
		p.watermark = c.now
	} else if operator.FarFuture(at, c.now) {
		c.warner.Warnf("far ahead "+p.name, "%s: the time %s is far ahead of the clock, so it moves no watermark", place, at.AppendRFC3339(nil))
	} else if mark := operator.WatermarkAfter(at, c.now, p.lateness); mark > p.watermark {
		p.watermark, c.moved = mark, true
	}
	c.raise(c.minWatermark())
	c.silentFrom = c.watermark
}

// settle takes note of which partitions have nothing to read.
func (c *clock) settle(status []Status) {
	lastEventAt, greatest, live := event.NoTime, c.silentFrom, false
	for i := range c.partitions {
		p := &c.partitions[i]
		if p.lastEventAt == event.NoTime {
			p.lastEventAt = c.now
		}
		if p.untimed {
			p.watermark, p.lastEventAt = c.now, c.now
		}
		p.idle = p.empty || status[i] == Ended || status[i] == CaughtUp && c.now >= p.lastEventAt.Add(p.idleTimeout)
		lastEventAt = max(lastEventAt, p.lastEventAt)
		greatest = max(greatest, p.watermark)
		live = live || status[i] != Ended
	}
	if earliest := c.minWatermark(); earliest != event.MaxTime {
		c.raise(earliest)
	} else if live {
		c.raise(greatest.Add(time.Duration(c.now - lastEventAt)))
	}
}

// readUpTo takes note of when a record was written to a topic. A busy topic is
// never found to be at its end, so this is all that tells it from a backlog.
func (c *clock) readUpTo(partition int, written event.Time) {
	if written <= c.now {
		c.partitions[partition].caughtUp = written
	}
}

// caughtUp returns a wall time by which all that any partition held has been read.
func (c *clock) caughtUp(status []Status) event.Time {
	earliest := c.now
	for i := range c.partitions {
		p := &c.partitions[i]
		if status[i] != Reading {
			p.caughtUp = c.now
		}
		earliest = min(earliest, p.caughtUp)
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
		c.watermark, c.moved = watermark, true
	}
}
