package report

import (
	"fmt"
	"maps"
	"sync"
	"time"
)

// Outcome is what became of a late event.
type Outcome string

// An event that cannot be counted is routed to an output, dropped, or failed.
const (
	Counted    Outcome = "counted"
	Incomplete Outcome = "incomplete"
	Routed     Outcome = "routed"
	Dropped    Outcome = "dropped"
	Failed     Outcome = "failed"
)

// Outcomes lists them all.
var Outcomes = []Outcome{Counted, Incomplete, Routed, Dropped, Failed}

var outcomeTexts = map[Outcome]string{
	Counted:    "counted all the same",
	Incomplete: "marked _incomplete",
	Routed:     "sent to the late output",
	Dropped:    "dropped",
	Failed:     "taken for bad, since its state is gone",
}

// lateLogPeriod is the least time between two lines of the log about one outcome in one step.
const lateLogPeriod = time.Minute

// LateBounds are the upper bounds, in seconds, of Lateness.Within.
var LateBounds = [...]float64{1, 5, 15, 60, 300, 900, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600}

// Lateness is how far a step's late events were behind the newest, and what became of them.
type Lateness struct {
	Outcomes   map[Outcome]int64 `json:"outcomes"`
	Seconds    float64           `json:"seconds"` // the sum
	MaxSeconds float64           `json:"max_seconds"`

	Within [len(LateBounds)]uint64 `json:"-"`
}

// LateEvents gathers a step's Lateness over all tasks, and tells the log.
type LateEvents struct {
	counters *Counters
	warner   *Warner

	mu       sync.Mutex
	lateness Lateness
	logged   map[Outcome]time.Time
}

// LateEvents adds the figures of late events, while the step is being built.
func (c *Counters) LateEvents(warner *Warner) *LateEvents {
	c.Counter(Late)
	c.late = &LateEvents{counters: c, warner: warner, lateness: Lateness{Outcomes: map[Outcome]int64{}}, logged: map[Outcome]time.Time{}}
	return c.late
}

// Add counts one event.
func (l *LateEvents) Add(outcome Outcome, behind time.Duration) {
	l.counters.counts[Late].Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	seconds := behind.Seconds()
	l.lateness.Outcomes[outcome]++
	l.lateness.Seconds += seconds
	l.lateness.MaxSeconds = max(l.lateness.MaxSeconds, seconds)
	for i, bound := range LateBounds {
		if seconds <= bound {
			l.lateness.Within[i]++
		}
	}
	if time.Since(l.logged[outcome]) >= lateLogPeriod {
		l.logged[outcome] = time.Now()
		l.warner.log.Warn(fmt.Sprintf("%s: an event is %v late, and is %s", l.counters.step, behind.Round(time.Millisecond), outcomeTexts[outcome]),
			"so_far", l.lateness.Outcomes[outcome])
	}
}

// figures returns nil for a step that no event can be late for.
func (l *LateEvents) figures() *Lateness {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	figures := l.lateness
	figures.Outcomes = maps.Clone(figures.Outcomes)
	return &figures
}
