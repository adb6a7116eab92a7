package config

import (
	"math"
	"time"
)

const (
	// NeverLate is the lateness of an input whose events may come in any order.
	NeverLate time.Duration = math.MaxInt64
	// DropLate is the value of an input's late that names no output.
	DropLate = "drop"

	defaultLateness  = 5 * time.Second
	defaultLateLimit = 24 * time.Hour
)

// The fields of a result that replaces an earlier one, or takes it back.
const (
	Revision = "_revision"
	Deleted  = "_deleted"
)

// Lateness returns how long results wait for an input's stragglers. It is
// NeverLate in a finite pipeline that does not set it.
func Lateness(p *Pipeline, in *Input) time.Duration {
	switch {
	case in.Lateness != 0 || isWritten(p, child("inputs", in.Name)+".lateness"):
		return in.Lateness
	case !Live(p):
		return NeverLate
	case !Timed(p, in):
		return 0
	}
	return defaultLateness
}

// LateLimit returns how far behind an input's newest time an event still counts.
// Where the lateness is NeverLate so is this, unless it is set: it then limits
// how far a run may reach back into the runs before it.
func LateLimit(p *Pipeline, in *Input) time.Duration {
	lateness := Lateness(p, in)
	written := in.LateLimit != 0 || isWritten(p, child("inputs", in.Name)+".late_limit")
	switch {
	case written && lateness == NeverLate:
		return in.LateLimit
	case written:
		return max(in.LateLimit, lateness)
	case !Timed(p, in):
		return lateness
	}
	return max(defaultLateLimit, lateness, correctionReach(p, in))
}

// isWritten reports whether a pipeline's file has the setting at a path, even if as zero.
func isWritten(p *Pipeline, path string) bool {
	origin := ofPipeline(p).origin
	return origin != nil && origin.spots[path].key != nil
}

func (c *checker) lateness(at string, in *Input) {
	if !c.hasEventTimes(in) {
		c.refuse(at, in, "needs event times; set time on this input", "lateness", "late_limit", "late")
	}
	if in.Late != "" && in.Late != DropLate {
		c.useOutput(at+".late", in.Late, DropLate)
	}
}
