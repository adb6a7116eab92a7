package wait

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/connector"
)

func TestDo(t *testing.T) {
	refused, final := errors.New("refused"), errors.New("wrong password")
	for _, c := range []struct {
		name              string
		outages           int
		retryAfter        time.Duration
		last, want        error
		minTime, maxTime  time.Duration
		waits, recoveries int
	}{
		{name: "success says nothing"},
		{name: "a final error returns at once", last: final, want: final},
		{name: "a final error is no recovery", outages: 1, last: final, want: final, maxTime: firstPause, waits: 1},
		{name: "backoff is capped", outages: 16, minTime: 40 * time.Second, maxTime: 57 * time.Second, waits: 2, recoveries: 1},
		{name: "Retry-After", outages: 1, retryAfter: time.Minute, minTime: time.Minute, maxTime: time.Minute, waits: 1, recoveries: 1},
		{name: "Retry-After is capped", outages: 1, retryAfter: 99 * time.Hour, maxTime: longestRetryAfter, waits: 1, recoveries: 1},
		{name: "a stop ends the pause", outages: 9, retryAfter: time.Hour, want: context.DeadlineExceeded, maxTime: 7 * time.Minute, waits: 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 7*time.Minute)
				defer cancel()
				var log strings.Builder
				start, tries := time.Now(), 0
				err := Retry(ctx, slog.New(slog.NewTextHandler(&log, nil)), "table t", func() error {
					tries++
					if tries > c.outages {
						return c.last
					}
					return fmt.Errorf("load: %w", &connector.OutageError{Err: refused, RetryAfter: c.retryAfter})
				})
				if took := time.Since(start); !errors.Is(err, c.want) || took < c.minTime || took > c.maxTime {
					t.Errorf("got %v after %v", err, took)
				}
				if strings.Count(log.String(), `"waiting for table t" cause="load: refused"`) != c.waits ||
					strings.Count(log.String(), "answers again") != c.recoveries {
					t.Errorf("log:\n%s", &log)
				}
			})
		})
	}
}

func TestNeverTriesOnce(t *testing.T) {
	tries, outage := 0, &connector.OutageError{Err: errors.New("refused")}
	err := Never.Do(t.Context(), slog.New(slog.DiscardHandler), "table t", func() error {
		tries++
		return outage
	})
	if tries != 1 || !errors.Is(err, outage) {
		t.Errorf("got %v after %d tries", err, tries)
	}
}
