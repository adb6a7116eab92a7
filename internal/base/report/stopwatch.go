package report

import "time"

const (
	// samplePeriod is a prime, so that samples do not keep step with a pattern in the events.
	samplePeriod = 127
	// worthTiming is the work for which two readings of the clock cost about half a percent.
	worthTiming = 10 * time.Microsecond
	maxCredit   = 4096
	// firstCalls are timed after each Take, so that a trickle of events is timed exactly.
	firstCalls = 4
	// maxGuess bounds what is assumed of a call that was not timed. Calls that are
	// usually slower earn the credit to be timed, so one that is slower is an exception.
	maxGuess = 5 * worthTiming
)

var epoch = time.Now()

// Stopwatch estimates the time spent in many calls. It times one in a while, and every one
// for as long as they are slow enough to make that cheap. It is not safe for concurrent use.
type Stopwatch struct {
	// Always has every call timed.
	Always bool

	untimed int // calls since the last that was timed
	credit  int // calls that will be timed in a row, beyond the first ones
	timed   int // calls since the last Take
	running bool
	began   time.Duration

	total, slowest time.Duration
}

// Start comes before each call.
func (s *Stopwatch) Start() {
	if !s.Always && s.credit == 0 && s.timed >= firstCalls && s.untimed < samplePeriod-1 {
		s.untimed++
		return
	}
	s.start()
}

func (s *Stopwatch) start() {
	s.running = true
	s.began = time.Since(epoch)
}

// Stop comes after each call.
func (s *Stopwatch) Stop() {
	if s.running {
		s.record(time.Since(epoch) - s.began)
	}
}

func (s *Stopwatch) record(took time.Duration) {
	s.total += took + time.Duration(s.untimed)*min(took, maxGuess)
	s.slowest = max(s.slowest, took)
	s.credit = min(max(s.credit-1, 0)+int(min(took/worthTiming, maxCredit)), maxCredit)
	s.untimed = 0
	s.timed++
	s.running = false
}

// Take returns the time since it was last asked, and the longest call within that.
func (s *Stopwatch) Take() (total, slowest time.Duration) {
	total, slowest = s.total, s.slowest
	s.total, s.slowest, s.timed = 0, 0, 0
	return total, slowest
}
