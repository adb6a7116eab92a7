package realtime

import (
	"slices"
	"testing"
	"time"
)

func TestCommitsAreSpacedOutOnlyBehindABacklog(t *testing.T) {
	const interval = 100 * time.Millisecond
	for name, c := range map[string]struct {
		maxInterval time.Duration
		caughtUp    []int
		want        []int
	}{
		"behind":         {maxInterval: 4 * interval, want: []int{0, 4, 8}},
		"catching up":    {maxInterval: 4 * interval, caughtUp: []int{2, 3}, want: []int{0, 2, 3, 7}},
		"a set interval": {maxInterval: interval, want: []int{0, 1, 2, 3, 4, 5, 6, 7, 8}},
	} {
		pace := Pace{MaxInterval: c.maxInterval}
		var got []int
		for tick := range 9 {
			if slices.Contains(c.caughtUp, tick) {
				pace.NoteCaughtUp()
			}
			if pace.Due(time.Unix(0, 0).Add(time.Duration(tick)*interval), interval) {
				got = append(got, tick)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: commits at ticks %v, want %v", name, got, c.want)
		}
	}
}
