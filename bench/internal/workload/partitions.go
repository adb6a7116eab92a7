package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

const (
	manyPartitions = 256
	trickleRate    = 500 // events a second
	trickleSeconds = 30
	// patience is how long after the last event is due that the output is waited for.
	patience = 30 * time.Second
	// The cores are measured over idleSpell, after idleSettling with no events.
	idleSettling, idleSpell = 3 * time.Second, 5 * time.Second
)

var (
	trickleOut  = &contest.Figure{Heading: "Events out", Format: "%.1f%%"}
	trickleIdle = &contest.Figure{Heading: "Cores when idle", Format: "%.3f"}
)

// partitions trickles w8's events into one instance through many partitions, from the moment that it starts.
// Their times are those of their records.
var partitions = Workload{
	OnDisk:  true,
	Data:    w8Data(trickleSeconds * trickleRate),
	Results: func(dataset.Spec) int { return contest.Unchecked },
	Figures: []*contest.Figure{w2First, trickleOut, liveP50, liveP99, trickleIdle, w2Peak},
	Publish: publishNothing,
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		r := route{Setup: s, partitions: manyPartitions, pipeline: func(job topicJob) string { return s.featuresPipeline(job, "") }}
		return r.contestants(ctx, 0, route.trickleTurn), nil
	},
}

func (r route) trickleTurn(ctx context.Context, t *contest.Turn, job topicJob, launch launcher) error {
	cmd, err := launch(job)
	if err != nil {
		return err
	}
	tail, err := r.Broker.Tail(ctx, job.output())
	if err != nil {
		return err
	}
	defer tail.Close()
	usage, err := t.TimeDuring(ctx, cmd, job.stop, func(ctx context.Context) error {
		if err := r.trickle(ctx, t, job.input, tail); err != nil {
			return err
		}
		return recordIdleCores(ctx, t, cmd.Process)
	})
	t.Record(w2Peak, usage.PeakMiB)
	return err
}

// trickle gives the latencies of the second half of the events, which leaves out the start. An event that
// never comes out counts with the time for which it was waited.
func (r route) trickle(ctx context.Context, t *contest.Turn, input string, tail broker.Tail) error {
	plan := schedule{start: time.Now(), rate: trickleRate, end: r.Data.Events}
	deadline := plan.due(plan.end).Add(patience)
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	latencies, err := r.timeEvents(limited, input, tail, plan)
	if latencies == nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("timing the events: %w", err)
	}
	first := deadline
	out := 0
	for event, latency := range latencies {
		if latency == 0 {
			latencies[event] = deadline.Sub(plan.due(event))
			continue
		}
		out++
		if arrival := plan.due(event).Add(latency); arrival.Before(first) {
			first = arrival
		}
	}
	steady := slices.Sorted(slices.Values(latencies[len(latencies)/2:]))
	t.Record(w2First, first.Sub(plan.start).Seconds())
	t.Record(trickleOut, 100*float64(out)/float64(len(latencies)))
	t.Record(liveP50, percentileMillis(steady, 50))
	t.Record(liveP99, percentileMillis(steady, 99))
	return nil
}

func recordIdleCores(ctx context.Context, t *contest.Turn, running *os.Process) error {
	pause(ctx, idleSettling)
	before, err := process.CPUSoFar(running)
	if err != nil {
		return err
	}
	pause(ctx, idleSpell)
	after, err := process.CPUSoFar(running)
	t.Record(trickleIdle, (after-before).Seconds()/idleSpell.Seconds())
	return err
}
