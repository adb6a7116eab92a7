package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The fields that a window's result has beside its key and its aggregates.
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
	WindowFinal = "_final"
)

// SetsOwnLimit reports whether a window has late or allow_late, even one of 0s. It has
// then chosen when its results are final, and late_limit does not apply to it.
func SetsOwnLimit(p *Pipeline, w *Window) bool {
	if w.Late != "" || w.AllowLate > 0 {
		return true
	}
	index := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Window == w })
	return isWritten(p, StepPath(p, index)+".window.allow_late")
}

type windowStep Window

// identity includes the windows' measures, so that levels of one key need no names.
func (w *windowStep) identity() []string {
	var measures string
	switch {
	case w.Slide != nil:
		measures = shortDuration(w.Slide.Size) + "/" + shortDuration(w.Slide.Every)
	case w.Session > 0:
		measures = "session-" + shortDuration(w.Session)
	case w.Count > 0:
		measures = strconv.Itoa(w.Count)
	default:
		measures = shortDuration(w.Tumble)
	}
	if w.Offset > 0 {
		measures += "+"
	}
	if w.Offset != 0 {
		measures += shortDuration(w.Offset)
	}
	if len(w.Key) == 0 {
		return []string{measures}
	}
	return []string{strings.Join(w.Key, ","), measures}
}

// shortDuration writes a duration in the largest unit that measures it exactly.
func shortDuration(d time.Duration) string {
	switch months := Months(d); {
	case months%12 != 0:
		return strconv.Itoa(months) + "mo"
	case months != 0:
		return strconv.Itoa(months/12) + "y"
	}
	for _, unit := range []string{"d", "h", "m", "s", "ms"} {
		if d%durationUnits[unit] == 0 {
			return strconv.FormatInt(int64(d/durationUnits[unit]), 10) + unit
		}
	}
	return d.String()
}

func (*windowStep) hasState(*checker) bool { return true }

func (w *windowStep) check(c *checker, at string, step *Step) {
	all := []string{"tumble", "slide", "session", "count"}
	switch kinds := given(w, all...); {
	case len(kinds) > 1:
		c.reportf(child(at, kinds[1]), "a window is of one kind, and this one has both %s and %s", kinds[0], kinds[1])
	case len(kinds) == 0 && !c.hasUnread(at):
		c.reportf(at, "window needs one of %s", list(all, "or"))
	}
	if s := w.Slide; s != nil && s.Size > 0 && s.Every > s.Size {
		c.reportf(at+".slide.every", "every is longer than size, so some events would be in no window; swap the two")
	}
	w.checkCalendar(c, at)
	if w.Count > 0 {
		c.refuse(at, w, "does not apply to count windows, for which no event is late", "allow_late", "late")
	}
	c.zone(at+".zone", w.Zone)
	w.Zone = cmp.Or(w.Zone, c.p.Zone)
	if measure := cmp.Or(given(w, "tumble", "slide", "session", "ttl")...); measure != "" {
		c.needClock(child(at, measure), "window", step)
	}
	for _, compute := range w.Compute {
		if compute.HalfLife > 0 && w.Count > 0 {
			c.needClock(child(at+".compute", compute.Name)+".half_life", "half_life", step)
		}
	}
	if w.Late != "" {
		c.useOutput(at+".late", w.Late)
	}
	c.computes(at+".compute", w.Compute, false)
	c.countChanges(at, w.Compute, step)
	w.checkNames(c, at)
	c.retimed = true // a result has a time, whether or not its events had
}

// shortestMonth bounds the offset of months, so that each window starts in its own.
const shortestMonth = 28 * 24 * time.Hour

// checkCalendar checks the offset, and that months are not mixed with fixed lengths.
func (w *windowStep) checkCalendar(c *checker, at string) {
	every := w.Tumble
	if s := w.Slide; s != nil {
		every = s.Every
		if s.Size > 0 && s.Every > 0 && (Months(s.Size) == 0) != (Months(s.Every) == 0) {
			c.reportf(at+".slide.every", "months differ in length, so write both size and every in months, or neither, as in {size: 3mo, every: 1mo} or {size: 30d, every: 1d}")
		}
	}
	switch {
	case w.Session > 0 || w.Count > 0:
		c.refuse(at, w, "applies only to tumble and slide; other windows start with an event", "offset")
	case every <= 0:
	case Months(every) == 0 && Months(w.Offset) != 0:
		c.reportf(at+".offset", "an offset of months needs windows of months or years; write it in days or hours")
	case Months(every) != 0 && Months(w.Offset) == 0 && w.Offset.Abs() >= shortestMonth:
		c.reportf(at+".offset", "the offset of windows of months must be less than 28d, which every month has, or whole months, as in 3mo")
	}
}

// checkNames reports names that would be in a result twice.
func (w *windowStep) checkNames(c *checker, at string) {
	taken := []string{WindowStart, WindowEnd, WindowFinal, Revision, Deleted}
	for i, field := range w.Key {
		if slices.Contains(taken, field) {
			c.reportf(item(at+".key", i), "the result has a field %s already; copy it to another name with set, and use that", field)
		}
		taken = append(taken, field)
	}
	for _, compute := range w.Compute {
		if slices.ContainsFunc(taken, func(field string) bool { return strings.HasPrefix(field+".", compute.Name+".") }) {
			c.reportf(child(at+".compute", compute.Name), "the result has a field %s already; give this aggregate another name", compute.Name)
		}
	}
}
