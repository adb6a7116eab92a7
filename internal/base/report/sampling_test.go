package report

import (
	"math"
	"strconv"
	"testing"
	"time"
)

func TestASamplerIsExactForFewAndBoundedForAFlood(t *testing.T) {
	var all Notables
	s := all.Sampler(Missed, "join")
	if s.Draw() != 0 {
		t.Error("it samples though nobody watches")
	}
	all.Drain()
	for _, total := range []int{steadyDraws, 1_000_000, 1_000_000} {
		for i := range total {
			if count := s.Draw(); count > 0 {
				s.Add(Notable{Key: strconv.Itoa(i), Count: count})
			}
		}
		found := all.Drain()
		var sum int64
		for _, n := range found {
			sum += n.Count
		}
		isOff := math.Abs(float64(sum)/float64(total)-1) > 0.5 // many standard deviations
		if isOff || total == steadyDraws && sum != steadyDraws || len(found) > 3*steadyDraws {
			t.Errorf("%d occurrences gave %d notables, which stand for %d", total, len(found), sum)
		}
	}
}

func TestAStopwatchTimesFewQuickCallsAndAllSlowOnes(t *testing.T) {
	const calls = 100 * samplePeriod
	for took, maxTimed := range map[time.Duration]int{100 * time.Nanosecond: 100 + firstCalls, time.Millisecond: calls} {
		var s Stopwatch
		for range calls {
			if s.Start(); s.running {
				s.record(took)
			}
		}
		timed := s.timed
		total, slowest := s.Take()
		if timed > maxTimed || slowest != took || total > calls*took || total < (calls-samplePeriod)*took {
			t.Errorf("%d calls of %v were timed, and gave %v", timed, took, total)
		}
	}
}
