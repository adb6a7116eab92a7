package window

import (
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

const (
	day        = 24 * time.Hour
	daySeconds = int64(day / time.Second)
	// widestOffset is more than any zone has ever been from UTC.
	widestOffset = 18 * time.Hour
)

// span is a window's time, the end excluded.
type span struct{ start, end event.Time }

func (s span) contains(at event.Time) bool { return s.start <= at && at < s.end }

// grid is where windows of one size start: at multiples of every since 1970, plus the
// offset. In a zone, whole days and months are those of its calendar, and a period that
// divides a day starts afresh at each midnight. The offset is then by the zone's clock:
// a day's "midnight" is when the clock shows that much after it.
type grid struct {
	size, every, offset time.Duration
	zone                *time.Location // nil if it makes no difference
	// These are 0 unless the windows are months.
	sizeMonths, everyMonths, offsetMonths int64
}

func newGrid(size, every, offset time.Duration, zone *time.Location) grid {
	g := grid{size: size, every: every, offset: offset, zone: zone}
	g.sizeMonths = int64(config.Months(size))
	g.everyMonths = int64(config.Months(every))
	g.offsetMonths = int64(config.Months(offset))
	if g.offsetMonths != 0 {
		g.offset = 0
	}
	if g.everyMonths > 0 {
		return g
	}
	g.offset -= time.Duration(floor(int64(offset), int64(every)))
	if zone == time.UTC || every%day != 0 && day%every != 0 {
		g.zone = nil
	}
	return g
}

// cell returns the starts on either side of a time.
func (g grid) cell(at event.Time) span {
	if g.zone == nil {
		start := event.Time(floor(int64(at.Add(-g.offset)), int64(g.every))).Add(g.offset)
		return span{start, start.Add(g.every)}
	}
	if g.everyMonths > 0 {
		return g.cellOfMonth(g.monthOf(at))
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
	if g.sizeMonths > 0 {
		return span{start, g.firstOf(g.monthOf(start) + g.sizeMonths)}
	}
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
	if g.sizeMonths > 0 {
		return g.cellOfMonth(g.monthOf(at) - g.sizeMonths)
	}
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
	number := floor(int64(at.Add(time.Duration(offset)*time.Second-g.offset)), int64(day)) / int64(day)
	if g.midnight(number+1) <= at { // the clocks have gone back over midnight
		number++
	}
	return number
}

// midnight returns the first instant of a local day. Where clocks change at
// that hour, time.Date could give the wrong one of two, or the day before.
func (g grid) midnight(number int64) event.Time {
	reading := time.Unix(number*daySeconds, 0).Add(g.offset)
	for from := reading.Add(-widestOffset).In(g.zone); ; {
		_, offset := from.Zone()
		first := reading.Add(-time.Duration(offset) * time.Second)
		if first.Before(from) {
			first = from
		}
		_, until := from.ZoneBounds()
		if !until.After(from) || first.Before(until) {
			return event.TimeOf(first)
		}
		from = until
	}
}

// monthOf returns the number of the local month, from 1970.
func (g grid) monthOf(at event.Time) int64 {
	year, month, _ := time.Unix(g.dayOf(at)*daySeconds, 0).UTC().Date()
	return int64(year-1970)*12 + int64(month-time.January)
}

// firstOf returns the first instant of a local month.
func (g grid) firstOf(month int64) event.Time {
	return g.midnight(time.Date(1970, time.January+time.Month(month), 1, 0, 0, 0, 0, time.UTC).Unix() / daySeconds)
}

func (g grid) cellOfMonth(month int64) span {
	first := floor(month-g.offsetMonths, g.everyMonths) + g.offsetMonths
	return span{g.firstOf(first), g.firstOf(first + g.everyMonths)}
}

// floor rounds down to a multiple of unit, also below zero.
func floor(n, unit int64) int64 {
	excess := n % unit
	if excess < 0 {
		excess += unit
	}
	return n - excess
}
