package report

import (
	"slices"
	"time"
)

// Verdict sums up how a run stands.
type Verdict string

// The verdicts, from the best to the worst.
const (
	Healthy  Verdict = "healthy"
	Starting Verdict = "starting"
	// Degraded says that events flow, but their results may be stale or incomplete.
	Degraded Verdict = "degraded"
	// Failing says that some or all events are held up.
	Failing Verdict = "failing"
	Ended   Verdict = "ended"
)

// Verdicts lists them in that order.
var Verdicts = []Verdict{Healthy, Starting, Degraded, Failing, Ended}

// Health is the one judgement of a run that the dashboard, the API and the metrics show.
type Health struct {
	// Verdict is the worst of the reasons'.
	Verdict Verdict  `json:"verdict"`
	Reasons []Reason `json:"reasons"`
}

// Reason is one thing that keeps a run from being healthy.
type Reason struct {
	Verdict Verdict `json:"verdict"`
	// Kind is a word such as outage or refused.
	Kind string `json:"kind"`
	// Subject is what it is about, such as "table users", or a step's name. It holds no data.
	Subject string    `json:"subject"`
	Cause   string    `json:"cause"`
	Since   time.Time `json:"since"`
}

// Same reports whether two reasons are one trouble, whose cause may have changed.
func (r Reason) Same(other Reason) bool { return r.Kind == other.Kind && r.Subject == other.Subject }

// Judge puts the worst reasons first.
func Judge(reasons []Reason) Health {
	if len(reasons) == 0 {
		return Health{Verdict: Healthy, Reasons: []Reason{}}
	}
	slices.SortStableFunc(reasons, func(a, b Reason) int { return slices.Index(Verdicts, b.Verdict) - slices.Index(Verdicts, a.Verdict) })
	return Health{Verdict: reasons[0].Verdict, Reasons: reasons}
}
