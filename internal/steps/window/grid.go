package window

import (
	"time"

	"example.com/garnish/internal/data/event"
)

const (
	day = 24 * time.Hour
	// widestOffset is more than any zone has ever been from UTC.
	widestOffset = 18 * time.Hour
)

// span is a window's time, the end excluded.
type span struct{ start, end event.Time }

func (s span) contains(at event.Time) bool { return s.start <= at && at < s.end }

// grid is where windows of one size start: at multiples of every since 1970. In
// a zone, whole days are those of its calendar, and a period that divides a day
// starts afresh at each midnight.
type grid struct {
	size, every time.Duration
	zone        *time.Location // nil if it makes no difference
}

func newGrid(size, every time.Duration, zone *time.Location) grid {
	if zone == time.UTC || every%day != 0 && day%every != 0 {
		zone = nil
	}
	return grid{size: size, every: every, zone: zone}
}

// cell returns the starts on either side of a time.
func (g grid) cell(at event.Time) span {
	if g.zone == nil {
		start := event.Time(floor(int64(at), int64(g.every)))
		return span{start, start.Add(g.every)}
	}
	today := g.dayOf(at)
	if days := int64(g.every / day); days > 0 {
		first := floor(today, days)
		return span{g.midnight(first), g.midnight(first + days)}
	}
	start := at - (at-g.midnight(today))%event.Time(g.every)
	return span{start, min(start.Add(g.every), g.midnight(today+1))}
}

// window returns the window that has this start.
func (g grid) window(start event.Time) span {
	if g.byCalendar() {
		return span{start, g.midnight(g.dayOf(start) + int64(g.size/day))}
	}
	return span{start, start.Add(g.size)}
}

// next returns the window after one.
func (g grid) next(w span) span { return g.window(g.cell(w.start).end) }

// lastEnded returns the start of the last window that has ended by a time, and
// that of the one after it.
func (g grid) lastEnded(at event.Time) span {
	if g.byCalendar() {
		return g.cell(g.midnight(g.dayOf(at) - int64(g.size/day)))
	}
	return g.cell(at.Add(-g.size))
}

// firstAfter returns the first window that ends after a time.
func (g grid) firstAfter(at event.Time) span { return g.window(g.lastEnded(at).end) }

func (g grid) byCalendar() bool { return g.zone != nil && g.size%day == 0 && g.every%day == 0 }

// dayOf returns the number of the local day, from 1970.
func (g grid) dayOf(at event.Time) int64 {
	_, offset := at.Std().In(g.zone).Zone()
	number := floor(int64(at.Add(time.Duration(offset)*time.Second)), int64(day)) / int64(day)
	if g.midnight(number+1) <= at { // the clocks have gone back over midnight
		number++
	}
	return number
}

// midnight returns the first instant of a local day. Where clocks change at
// that hour, time.Date could give the wrong one of two, or the day before.
func (g grid) midnight(number int64) event.Time {
	reading := number * int64(day/time.Second)
	for from := time.Unix(reading, 0).Add(-widestOffset).In(g.zone); ; {
		_, offset := from.Zone()
		first := time.Unix(max(reading-int64(offset), from.Unix()), 0)
		_, until := from.ZoneBounds()
		if !until.After(from) || first.Before(until) {
			return event.TimeOf(first)
		}
		from = until
	}
}

// floor rounds down to a multiple of unit, also below zero.
func floor(n, unit int64) int64 {
	excess := n % unit
	if excess < 0 {
		excess += unit
	}
	return n - excess
}
