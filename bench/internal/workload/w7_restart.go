package workload

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"example.com/garnish/bench/internal/contest"
)

// timeWithRestart stops Garnish with SIGTERM once it has read half of the events, and runs it again. The
// turn's figures are of both runs, with the stop and the start between them.
func (s Setup) timeWithRestart(ctx context.Context, t *contest.Turn, pipeline string, flags ...string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	cmd, err := s.garnish(t, pipeline, append([]string{"--listen", address}, flags...)...)
	if err != nil {
		return err
	}
	err = t.TimeUntil(ctx, cmd, func(ctx context.Context) error { return awaitEvents(ctx, address, s.Data.Events/2) })
	if err != nil {
		return err
	}
	first, err := readSummary(t)
	if err := errors.Join(err, addWork(t)); err != nil {
		return err
	}
	before := t.Wall()
	if err := s.timeGarnish(t, pipeline, flags...); err != nil {
		return err
	}
	t.Note("stopped after %.0f%% of the events", 100*float64(first.Events)/float64(s.Data.Events))
	t.Note("which took %.2f s", before.Seconds())
	t.Note("and the rest %.2f s", (t.Wall() - before).Seconds())
	return nil
}

// awaitEvents asks ever less often, so that the answers cost a long run next to nothing.
func awaitEvents(ctx context.Context, address string, events int) error {
	const leastPause = 10 * time.Millisecond
	start := time.Now()
	for ctx.Err() == nil && eventsRead(ctx, address) < events {
		pause(ctx, max(leastPause, time.Since(start)/20))
	}
	return ctx.Err()
}

// eventsRead returns 0 until the run answers.
func eventsRead(ctx context.Context, address string) int {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/api/status", nil)
	if err != nil {
		return 0
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var status struct{ Summary summary }
	if err := json.NewDecoder(response.Body).Decode(&status); err != nil {
		return 0
	}
	return status.Summary.Events
}
