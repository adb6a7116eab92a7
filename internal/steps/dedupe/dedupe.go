// Package dedupe is the step that drops repeats of a key. It is written with the
// public step package.
package dedupe

import (
	"cmp"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/process"
	core "example.com/garnish/internal/task/operator"
	"example.com/garnish/step"
)

// dedupe keeps a span for each event that passed, until no event within late_limit
// can be near it. Spans are at least reach apart. Most keys have one, and most
// events concern the last.
type dedupe struct {
	reach time.Duration // how near a repeat is to a span; 0 for any distance
	grows bool          // repeats widen their span
	// byTTL says that reach is the ttl. The last span then ends at the key's latest
	// time, which the step is told, so repeats need not be written.
	byTTL   bool
	revised bool // an earlier step may retract events
	repeats *atomic.Int64

	last       step.Value[span]
	earlier    step.Map[int64, span] // by their ends
	lastEnds   step.Timer[struct{}]
	earlierEnd step.Timer[int64]
	passes     step.Map[int64, pass] // by time, if events may be retracted
	passEnds   step.Timer[int64]
}

type builtin struct{ *process.Step }

// Reshape implements operator.Step.
func (b builtin) Reshape(shapes *scope.Scope) error {
	b.ReadKeys(shapes)
	b.ReshapeLate(shapes)
	return nil
}

// New returns the step whose settings are at path.
func New(name, path string, settings *config.Dedupe, env *core.Env) (core.Step, error) {
	d := &dedupe{reach: cmp.Or(settings.Within, settings.Session), grows: settings.Session > 0}
	if settings.Within == 0 && settings.TTL > 0 && (d.reach == 0 || settings.TTL < d.reach) {
		d.reach, d.grows, d.byTTL = settings.TTL, true, true
	}
	d.revised = env.AskForRetractions()
	config := process.Config{
		Name: name, Path: path + ".dedupe", Key: settings.Key, Keeping: settings.Keeping,
		OwnsExpiry: settings.TTL >= d.reach, Timeless: d.reach == 0,
	}
	built, err := process.Build(step.Define("dedupe", d.setup), config, env)
	if err != nil {
		return nil, err
	}
	d.repeats = built.Counter("repeats")
	return builtin{built}, nil
}

func (d *dedupe) setup(s *step.Setup, _ struct{}) error {
	d.last = step.NewValue[span](s, "seen")
	d.earlier = step.NewMap[int64, span](s, "earlier")
	d.passes = step.NewMap[int64, pass](s, "passed")
	d.lastEnds = step.NewCleanupTimer(s, "forget", d.forgetLast)
	d.earlierEnd = step.NewCleanupTimer(s, "forget earlier", func(c step.Context, end int64) error {
		d.earlier.Delete(c, end)
		return nil
	})
	d.passEnds = step.NewCleanupTimer(s, "forget passed", func(c step.Context, at int64) error {
		d.passes.Delete(c, at)
		return nil
	})
	if d.byTTL {
		// In the state's format 1, only the ttl let such a key go.
		s.OnExpiry(func(c step.Context) error {
			d.lastEnds.Set(c, c.Time(), struct{}{})
			return nil
		})
	}
	s.HandlesRetractions()
	s.OnEvent(d.take)
	return nil
}

func (d *dedupe) take(c step.Context, e step.Event) error {
	if e.Retracted() {
		d.retract(c, e)
		return nil
	}
	repeat := d.isRepeat(c, c.Time())
	if d.revised {
		repeat = d.notePass(c, e, repeat)
	}
	if !repeat {
		return nil
	}
	if !e.Provisional() {
		d.repeats.Add(1)
	}
	e.Drop()
	return nil
}

func (d *dedupe) lastSpan(c step.Context) (last span, found bool) {
	last, found = d.last.Get(c)
	if d.byTTL && c.Latest().After(last.to) {
		last.to = c.Latest()
	}
	return last, found
}

// isRepeat also takes note of the event.
func (d *dedupe) isRepeat(c step.Context, at time.Time) bool {
	last, found := d.lastSpan(c)
	switch {
	case !found:
		d.last.Set(c, span{at, at})
		if d.reach > 0 {
			d.lastEnds.Set(c, at.Add(d.reach), struct{}{})
		}
		return false
	case d.reach == 0:
		return true
	case last.isNear(at, d.reach):
		if d.grows && !d.byTTL && at.After(last.to) {
			d.last.Set(c, span{last.from, at})
		} else if d.grows && at.Before(last.from) {
			before, _ := d.joinEarlier(c, at)
			d.last.Set(c, span{before.from, last.to})
		}
		return true
	case at.After(last.to):
		d.keepEarlier(c, last)
		d.last.Set(c, span{at, at})
		return false
	}
	joined, repeat := d.joinEarlier(c, at)
	if d.grows || !repeat {
		d.keepEarlier(c, joined)
	}
	return repeat
}

// joinEarlier reports whether any earlier span is near a time. If spans grow, it
// takes those out, and returns what they and the time make together.
func (d *dedupe) joinEarlier(c step.Context, at time.Time) (joined span, found bool) {
	joined = span{at, at}
	for end, s := range d.earlier.From(c, nanos(at.Add(1-d.reach))) {
		if !s.isNear(at, d.reach) {
			break
		}
		found = true
		if d.grows {
			d.earlier.Delete(c, end)
			d.earlierEnd.Delete(c, s.to.Add(d.reach))
			joined = joined.with(s.from).with(s.to)
		}
	}
	return joined, found
}

func (d *dedupe) keepEarlier(c step.Context, s span) {
	d.earlier.Set(c, nanos(s.to), s)
	d.earlierEnd.Set(c, s.to.Add(d.reach), nanos(s.to))
}

// forgetLast follows the last span as it moves, which is cheaper than moving the timer.
func (d *dedupe) forgetLast(c step.Context, _ struct{}) error {
	last, found := d.lastSpan(c)
	end := last.to.Add(d.reach)
	switch {
	case !found || d.reach == 0:
	case end.After(c.Time()):
		d.lastEnds.Set(c, end, struct{}{})
	default:
		d.last.Clear(c)
	}
	return nil
}
