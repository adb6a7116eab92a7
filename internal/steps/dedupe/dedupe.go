// Package dedupe is the step that drops repeats of a key.
//
// It remembers the spans of time in which each key has had events that count, until
// no event within late_limit can be near them. Where the shared horizon alone decides
// that, spans are stored by time (bytime.go), so that letting them go reads no key.
// Otherwise they are stored by key (bykey.go). format.go has the stored forms.
package dedupe

import (
	"cmp"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Step is a compiled dedupe step.
type Step struct {
	keyclock.Key
	*report.Counters
	env     *operator.Env
	keeping config.Keeping // as the clock is to go by it

	reach time.Duration // how near a repeat is to a span; 0 for any distance
	grows bool          // repeats widen their span
	// reachIsTTL says that the ttl stands in for session, and ttlClears that it is
	// shorter than within. In no other case can it change an answer.
	reachIsTTL, ttlClears bool
	storesByTime          bool
	revised               bool // an earlier step may retract events

	late             *operator.LatePolicy
	keyless, repeats *atomic.Int64
}

// New compiles the step that messages call name.
func New(name string, settings *config.Dedupe, env *operator.Env) *Step {
	s := &Step{
		Key: keyclock.NewKey(env, settings.Key), Counters: report.NewCounters(name),
		env: env, keeping: settings.Keeping,
		reach: cmp.Or(settings.Within, settings.Session), grows: settings.Session > 0,
	}
	s.reachIsTTL = settings.Within == 0 && settings.TTL > 0 && (s.reach == 0 || settings.TTL < s.reach)
	if s.reachIsTTL {
		s.reach, s.grows = settings.TTL, true
	}
	s.ttlClears = settings.TTL > 0 && settings.TTL < s.reach
	s.storesByTime = s.reach > 0 && !s.ttlClears && !config.PerKey(settings.Keeping)
	if s.storesByTime {
		s.keeping.TTL = 0 // nothing of a key outlasts its spans
	}
	s.revised = env.AskForRetractions()
	s.late = env.NewLatePolicy(s.Counters)
	s.keyless = s.Counter(report.NoKey)
	s.repeats = s.Counter("repeats")
	return s
}

// UsesEventTime implements operator.Stateful.
func (*Step) UsesEventTime() bool { return true }

// Reshape implements operator.Step.
func (s *Step) Reshape(shapes *scope.Scope) error {
	shapes.Read("key", s.Fields...)
	s.late.Reshape(shapes)
	return nil
}

// Apply implements operator.Step.
func (s *Step) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		hasKey := s.Hold(e)
		if !hasKey && e.Change == event.Insert {
			s.keyless.Add(1)
		}
	}
}
