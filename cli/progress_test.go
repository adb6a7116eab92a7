package cli

import (
	"testing"
	"time"

	"example.com/garnish/internal/app/monitor"
)

func TestTheMeterCountsFromWhenTablesAreReady(t *testing.T) {
	var m meter
	now := time.Unix(0, 0)
	for _, c := range []struct {
		progress monitor.Progress
		want     string
	}{
		{monitor.Progress{Loading: true}, "loading tables"},
		{monitor.Progress{Events: 1000, Read: 10, Total: 100}, "1,000 events"},
		{monitor.Progress{Events: 3000, Read: 40, Total: 100}, "40%  3,000 events, 2,000 a second, 2s left"},
		{monitor.Progress{Events: 4000}, "4,000 events, 1,500 a second"}, // an input of unknown size
	} {
		now = now.Add(time.Second)
		if got := m.describe(c.progress, now); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
