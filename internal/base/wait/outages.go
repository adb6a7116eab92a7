package wait

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

// longestTry is how long a try may take before it counts as working. Requests time out sooner.
const longestTry = time.Minute

// Outage is something that is being waited for.
type Outage struct {
	What  string
	Cause string // of the last failure
	Since time.Time
}

// Outages lists what a run is waiting for just now. The zero value is ready for use.
type Outages struct {
	mu      sync.Mutex
	waiters map[*waiter]Outage
}

// Listening returns a handler that is next, but for one thing: those who
// retry with a logger of it are listed for as long as they fail.
func (o *Outages) Listening(next slog.Handler) slog.Handler { return listening{next, o} }

type listening struct {
	slog.Handler
	outages *Outages
}

// List returns the oldest outage of each thing, by name.
func (o *Outages) List() (all []Outage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for w, outage := range o.waiters {
		if w.trying.IsZero() || time.Since(w.trying) < longestTry {
			all = append(all, outage)
		}
	}
	slices.SortFunc(all, func(a, b Outage) int { return a.Since.Compare(b.Since) })
	slices.SortStableFunc(all, func(a, b Outage) int { return strings.Compare(a.What, b.What) })
	return slices.CompactFunc(all, func(a, b Outage) bool { return a.What == b.What })
}

// waiter is one call of Retry that has met an outage.
type waiter struct {
	outages *Outages
	what    string
	trying  time.Time // when the try that is under way began; guarded by outages.mu
}

func newWaiter(log *slog.Logger, what string) *waiter {
	if handler, ok := log.Handler().(listening); ok {
		return &waiter{outages: handler.outages, what: what}
	}
	return &waiter{outages: new(Outages), what: what}
}

func (w *waiter) failed(cause error) {
	o := w.outages
	o.mu.Lock()
	defer o.mu.Unlock()
	outage, listed := o.waiters[w]
	if !listed {
		outage = Outage{What: w.what, Since: time.Now()}
	}
	outage.Cause = cause.Error()
	if o.waiters == nil {
		o.waiters = map[*waiter]Outage{}
	}
	o.waiters[w] = outage
	w.trying = time.Time{}
}

func (w *waiter) tries() {
	w.outages.mu.Lock()
	defer w.outages.mu.Unlock()
	w.trying = time.Now()
}

func (w *waiter) leave() {
	w.outages.mu.Lock()
	defer w.outages.mu.Unlock()
	delete(w.outages.waiters, w)
}
