package features

import (
	"encoding/binary"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/aggregate"
)

// distinct counts a column's different values in a window, whatever the order in
// which events come. A value counts from when it occurs until the window's length
// after that. So each event adds at most one stretch in which its value did not
// count yet, and the answer is the stretches that have opened less those that
// have closed.
//
// To find that stretch takes the value's nearest events on either side. Time is
// cut into periods of the window's length, and only a value's first and last
// event in each can be nearest to one that adds anything.
type distinct struct {
	column  int
	over    time.Duration // 0 for all time
	changes *series
	fold    fold
	part    sketchPart
	coupon  aggregate.Coupon // what valueOf has returned
}

var (
	changeFunctions = []aggregate.Function{aggregate.Count, aggregate.Count}
	opens           = wire.AppendField(wire.AppendField(nil, []byte{}), nil)
	closes          = wire.AppendField(wire.AppendField(nil, nil), []byte{})
)

func newDistinct(column int, over time.Duration, pages *pages, number int) *distinct {
	return &distinct{
		column: column, over: over, changes: newSeries(pages, number, changeFunctions),
		fold: fold{functions: changeFunctions, summaries: make([]aggregate.Summary, len(changeFunctions))},
	}
}

// occurrences is a value's first and last event in a period.
type occurrences struct {
	first place
	last  event.Time
}

func (d *distinct) periodOf(at event.Time) int64 {
	if d.over == 0 {
		return 0
	}
	period := int64(at) / int64(d.over)
	if int64(at)%int64(d.over) < 0 {
		period--
	}
	return period
}

func (d *distinct) name(period int64, value []byte) []byte {
	p := d.changes.pages
	p.piece = append(binary.BigEndian.AppendUint64(binary.AppendUvarint(p.name(valuePiece), uint64(d.column)), uint64(period)), value...)
	return p.piece
}

func (d *distinct) load(period int64, value []byte) (o occurrences, found bool) {
	stored := d.changes.space.Get(d.changes.key, d.name(period, value))
	first, rest := cutPlace(stored)
	last, _ := cutTime(rest)
	return occurrences{first, last}, stored != nil
}

func (d *distinct) store(period int64, value []byte, o occurrences) {
	var stored [32]byte
	d.changes.space.Set(d.changes.key, d.name(period, value), wire.AppendFixed(o.first.appendTo(stored[:0]), o.last))
}

// expiry returns the place from which an event of some time no longer counts.
func (d *distinct) expiry(at event.Time) place {
	if end := at.Add(d.over); d.over > 0 && end < event.MaxTime {
		return place{at: end}
	}
	return afterAll
}

// add takes the value of an event. newest is as in series.add.
func (d *distinct) add(p place, value []byte, newest bool) {
	period := d.periodOf(p.at)
	same, found := d.load(period, value)
	if found && same.first.before(p) && (p.at <= same.last || d.over == 0) {
		return
	}
	start := p
	end := d.expiry(p.at)
	updated := occurrences{p, p.at}
	previous, hasPrevious := same, found && same.last < p.at
	next, hasNext := same, found && !hasPrevious
	if hasPrevious {
		updated.first = same.first
	} else if d.over > 0 {
		previous, hasPrevious = d.load(period-1, value)
	}
	if hasNext {
		updated.last = same.last
	} else if d.over > 0 && !newest {
		next, hasNext = d.load(period+1, value)
	}
	d.store(period, value, updated)

	if hasPrevious && start.before(d.expiry(previous.last)) {
		start = d.expiry(previous.last)
	}
	if hasNext && next.first.before(end) {
		end = next.first
	}
	if start.before(end) {
		d.changes.add(start, opens, false)
		if end != afterAll {
			d.changes.add(end, closes, false)
		}
	}
}

// remove undoes add, for an event that has left the series. The stretch in which it
// alone made its value count is cancelled by one that closes before it opens.
func (d *distinct) remove(p place, value []byte, events *series) {
	period := d.periodOf(p.at)
	same, found := d.load(period, value)
	if !found || d.over == 0 && same.first != p {
		return
	}
	previous, next := d.neighbours(p, value, events)
	nextIsInPeriod := next != afterAll && d.periodOf(next.at) == period
	switch {
	case same.first == p && nextIsInPeriod:
		d.store(period, value, occurrences{next, max(same.last, next.at)})
	case same.first == p:
		d.changes.space.Delete(d.changes.key, d.name(period, value))
	case !nextIsInPeriod:
		d.store(period, value, occurrences{same.first, max(same.first.at, previous)})
	}

	start := p
	if previous != event.NoTime && start.before(d.expiry(previous)) {
		start = d.expiry(previous)
	}
	end := d.expiry(p.at)
	if next.before(end) {
		end = next
	}
	if start.before(end) {
		d.changes.add(start, closes, false)
		if end != afterAll {
			d.changes.add(end, opens, false)
		}
	}
}

// neighbours returns where a value occurs nearest to a place on either side, within
// the window's length. NoTime and afterAll stand for nowhere.
func (d *distinct) neighbours(p place, value []byte, events *series) (previous event.Time, next place) {
	previous = event.NoTime
	for other, columns := range events.within(span{place{at: p.at.Add(-d.over)}, d.expiry(p.at)}) {
		operand := column(columns, d.column)
		if operand == nil || !d.isValue(operand, value) {
			continue
		}
		if p.before(other) {
			return previous, other
		}
		previous = other.at
	}
	return previous, afterAll
}

// drop is told of each event of the column that is pruned.
func (d *distinct) drop(at event.Time, value []byte) {
	if d.part == sketchCoupons {
		d.settle(value)
	}
	if d.over == 0 {
		return
	}
	period := d.periodOf(at)
	if o, found := d.load(period, value); found && o.last <= at {
		d.changes.space.Delete(d.changes.key, d.name(period, value))
	}
}

func (d *distinct) prune(horizon event.Time, tail bool) {
	pruned := false
	d.changes.prune(horizon, tail, func(p place, columns []byte, _ bool) {
		if !pruned {
			d.fold.reset()
			d.fold.merge(d.changes.base)
		}
		pruned = true
		d.fold.add(p.at, columns)
	})
	if arena := &d.changes.arena; pruned {
		d.changes.base = arena.Keep(d.fold.appendTo(arena.Tail()))
	}
}

// count returns the answer for the window that ends at a place.
func (d *distinct) count(end place) int64 {
	d.changes.gather(&d.fold, span{beforeAll, end})
	return d.fold.summaries[0].Count() - d.fold.summaries[1].Count()
}
