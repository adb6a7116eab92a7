package expr

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

var timeFunctions = map[string]function{
	"date":         {params: "afz", optional: 2, call: parseTime},
	"parseTime":    {params: "afz", optional: 2, call: parseTime},
	"formatTime":   {params: "Ttz", optional: 1, call: formatTime},
	"truncateTime": {params: "Ttz", optional: 1, call: truncateTime},
	"duration":     {params: "t", call: func(r *run, args []value) value { return r.duration(args[0]) }},

	"year":      timePart(time.Time.Year),
	"month":     timePart(func(t time.Time) int { return int(t.Month()) }),
	"day":       timePart(time.Time.Day),
	"hour":      timePart(time.Time.Hour),
	"minute":    timePart(time.Time.Minute),
	"second":    timePart(time.Time.Second),
	"weekday":   timePart(func(t time.Time) int { return daysSinceMonday(t) + 1 }),
	"dayOfYear": timePart(time.Time.YearDay),

	"unix":      epoch(time.Time.Unix),
	"unixMilli": epoch(time.Time.UnixMilli),
	"unixMicro": epoch(time.Time.UnixMicro),

	"seconds": inUnitsOf(1),
	"minutes": inUnitsOf(minute),
	"hours":   inUnitsOf(hour),
	"days":    inUnitsOf(day),
}

// timeMethods are the methods that expr-lang/expr takes from Go, by the
// function that does the same.
var timeMethods = map[string]string{
	"Year": "year", "Month": "month", "Day": "day", "Hour": "hour", "Minute": "minute", "Second": "second",
	"YearDay": "dayOfYear", "Unix": "unix", "UnixMilli": "unixMilli", "UnixMicro": "unixMicro",
	"Format": "formatTime", "Truncate": "truncateTime", "Seconds": "seconds", "Minutes": "minutes", "Hours": "hours",
}

var (
	zones   = cache[*time.Location]{build: eventtime.LoadZone}
	parsers = cache[*eventtime.Parser]{build: func(format string) (*eventtime.Parser, error) {
		if eventtime.IsGoLayout(format) {
			return eventtime.NewGoParser(format)
		}
		return eventtime.NewParser(format, nil)
	}}

	errTimeRange = errors.New("the time would be after the year 9999 or before the year 0")
)

// asTime returns a time, or the time that a text or a number spells. It does not fail the run.
func (r *run) asTime(v value) (value, error) {
	if v.kind == kindTime {
		return v, nil
	}
	reading, err := eventtime.Default.Read(r.json(v), r.zones.Of(true))
	return localIf(reading.Local, r.instantOf(reading)), err
}

// instantOf takes a local time that the clocks showed twice for the first, unless
// the event's own time is the second.
func (r *run) instantOf(reading eventtime.Reading) time.Time {
	if reading.Repeat == 0 || r.event == nil {
		return reading.Time
	}
	if second := reading.Time.Add(reading.Repeat); event.TimeOf(second) == r.event.Time {
		return second
	}
	return reading.Time
}

func localIf(local bool, t time.Time) value {
	v := instant(t)
	v.local = local
	return v
}

// mustTime is asTime that fails the run.
func (r *run) mustTime(v value) value {
	t, err := r.asTime(v)
	if err != nil {
		r.fail(err)
	}
	return t
}

func (r *run) time(v value) time.Time { return r.mustTime(v).time() }

// zone returns the zone that an optional last argument names, or else the default.
func (r *run) zone(optional []value, local bool) *time.Location {
	if len(optional) > 0 {
		if zone := zones.get(r, r.text(optional[0])); zone != nil {
			return zone
		}
	}
	return r.zones.Of(local)
}

// onClock returns a time as the clocks of its zone show it.
func (r *run) onClock(v value, zone []value) time.Time {
	t := r.mustTime(v)
	return t.time().In(r.zone(zone, t.local))
}

func parseTime(r *run, args []value) value {
	if len(args) == 1 || args[0].kind == kindTime {
		return r.mustTime(args[0])
	}
	parser := parsers.get(r, r.text(args[1]))
	if parser == nil {
		return null
	}
	reading, err := parser.Read(r.json(args[0]), r.zone(args[2:], true))
	if err != nil {
		return r.fail(err)
	}
	return localIf(reading.Local && len(args) == 2, r.instantOf(reading))
}

func formatTime(r *run, args []value) value {
	t := r.onClock(args[0], args[2:])
	format := r.string(args[1])
	switch {
	case eventtime.IsGoLayout(format):
		return r.newText(t.Format(format))
	case !strings.Contains(format, "%"):
		return r.failf("%.40q is not a layout; write one such as %s", format, "%Y-%m-%d")
	}
	return r.newText(strftime.Format(format, t))
}

func truncateTime(r *run, args []value) value {
	t := r.mustTime(args[0])
	start := r.startOf(r.onClock(t, args[2:]), args[1])
	start.local = t.local && len(args) == 2
	return start
}

// startOf goes back to the start of a unit of the calendar of t's zone, or to a
// multiple of a duration on its clocks.
func (r *run) startOf(t time.Time, unit value) value {
	year, month, date := t.Date()
	switch string(r.text(unit)) {
	case "year":
		return startOfDay(year, time.January, 1, t.Location())
	case "month":
		return startOfDay(year, month, 1, t.Location())
	case "week":
		return startOfDay(year, month, date-daysSinceMonday(t), t.Location())
	case "day":
		return startOfDay(year, month, date, t.Location())
	case "hour":
		return truncate(t, time.Hour)
	case "minute":
		return truncate(t, time.Minute)
	case "second":
		return truncate(t, time.Second)
	}
	step := r.duration(unit).float()
	switch {
	case step == day:
		return startOfDay(year, month, date, t.Location())
	case step < 1e-9 || step > day:
		return r.failf("the step must be year, month, week, day or a duration of up to a day")
	default:
		return truncate(t, time.Duration(math.Round(step*1e9)))
	}
}

func truncate(t time.Time, step time.Duration) value {
	_, seconds := t.Zone()
	offset := time.Duration(seconds) * time.Second
	return instant(t.Add(offset).Truncate(step).Add(-offset))
}

// startOfDay allows for zones whose clocks change at midnight.
func startOfDay(year int, month time.Month, date int, zone *time.Location) value {
	t := time.Date(year, month, date, 0, 0, 0, 0, zone)
	start, end := t.ZoneBounds()
	if t.Hour() > 12 { // midnight was skipped
		return instant(end)
	}
	if before := t.Add(-time.Nanosecond); start.Equal(t) && before.Day() == t.Day() { // or came twice
		_, first := before.Zone()
		_, second := t.Zone()
		t = t.Add(time.Duration(second-first) * time.Second)
	}
	return instant(t)
}

func daysSinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func timePart(part func(time.Time) int) function {
	return function{params: "Tz", optional: 1, call: func(r *run, args []value) value {
		return integer(int64(part(r.onClock(args[0], args[1:]))))
	}}
}

func epoch(count func(time.Time) int64) function {
	return function{params: "T", call: func(r *run, args []value) value { return integer(count(r.time(args[0]))) }}
}

func inUnitsOf(seconds int64) function {
	return function{params: "n", call: func(r *run, args []value) value { return r.compute(division, args[0], integer(seconds)) }}
}

var leadingDays = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)d(.*)$`)

// duration reads a number of seconds, or text such as 90s, 1h30m or 7d.
func (r *run) duration(v value) value {
	if v.isNumber() {
		return duration(v.float())
	}
	text := r.string(v)
	rest, negative := strings.CutPrefix(text, "-")
	var days float64
	if parts := leadingDays.FindStringSubmatch(rest); parts != nil {
		days, _ = strconv.ParseFloat(parts[1], 64) // the pattern allows only numbers
		rest = "0s" + parts[2]
	}
	d, err := time.ParseDuration(rest)
	switch {
	case err != nil:
		return r.failf("%.40q is not a duration such as 500ms, 30s, 5m, 24h or 7d", text)
	case negative:
		return duration(-days*day - d.Seconds())
	}
	return duration(days*day + d.Seconds())
}

func elapsed(from, to time.Time) value {
	if d := to.Sub(from); d.Abs() < 1<<53 {
		return duration(float64(d) / 1e9)
	}
	return duration(float64(to.Unix()-from.Unix()) + float64(to.Nanosecond()-from.Nanosecond())/1e9)
}

// shift moves a time, or text that holds one.
func (r *run) shift(v value, seconds float64) value {
	const tenThousandYears = 10_000 * 366 * day
	if v.isNumber() {
		return r.failf("cannot combine a number with a duration; use date() on an epoch number or seconds() on the duration")
	}
	if math.Abs(seconds) > tenThousandYears {
		return r.fail(errTimeRange)
	}
	from := r.mustTime(v)
	t := from.time()
	whole, fraction := math.Modf(seconds)
	t = time.Unix(t.Unix()+int64(whole), int64(t.Nanosecond())+int64(math.Round(fraction*1e9))).UTC()
	if t.Year() < 0 || t.Year() > 9999 {
		return r.fail(errTimeRange)
	}
	return localIf(from.local, t)
}
