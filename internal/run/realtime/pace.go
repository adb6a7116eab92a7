package realtime

import (
	"sync/atomic"
	"time"
)

// Pace spaces out the commits of a task that is behind a backlog. Nobody is waiting
// for an event that is minutes old, and a key that changes often is then stored seldom.
// The runner asks Due once in each commit interval.
type Pace struct {
	// MaxInterval is how far apart commits may be behind a backlog.
	MaxInterval time.Duration

	caughtUp atomic.Bool // at some time since the last commit that was due
	last     time.Time   // of that commit
}

// NoteCaughtUp says that the input has nothing to read just now. It may be called at any time.
func (p *Pace) NoteCaughtUp() { p.caughtUp.Store(true) }

// Due reports whether to commit now, given that the next chance is an interval later.
func (p *Pace) Due(now time.Time, interval time.Duration) bool {
	caughtUp := p.caughtUp.Swap(false)
	canWait := now.Sub(p.last) <= p.MaxInterval-interval
	if canWait && !caughtUp {
		return false
	}
	p.last = now
	return true
}
