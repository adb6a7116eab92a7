package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const (
	liveCommit = 100 * time.Millisecond
	liveRate   = 20_000 // events a second
	liveTick   = 5 * time.Millisecond

	// At full size, a backlog lets the JVMs compile, and 2 s at the pace come before the 15 s that count.
	backlogEvents  = 500_000
	settlingEvents = 2 * liveRate
	liveEvents     = backlogEvents + settlingEvents + 15*liveRate
)

var (
	liveP50 = &contest.Figure{Heading: "p50 ms", Format: "%.0f", Better: contest.Lower}
	liveP99 = &contest.Figure{Heading: "p99 ms", Format: "%.0f", Range: true, Better: contest.Lower}
	liveMax = &contest.Figure{Heading: "Max ms", Format: "%.0f"}
)

// w2Live is w2 at a steady pace, timed from a producer to a read-committed consumer.
var w2Live = Workload{
	Data: dataset.Spec{
		Events: liveEvents, Users: w1.Data.Users, Products: w1.Data.Products, UnknownPercent: w1.Data.UnknownPercent,
	},
	Figures: []*contest.Figure{liveP50, liveP99, liveMax},
	Publish: publishTables,
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return s.w2Route().contestants(ctx, liveCommit, route.liveTurn), nil
	},
}

// schedule says when each of the paced events, from first up to end, is due.
type schedule struct {
	start      time.Time
	rate       int // events a second
	first, end int
}

func (s schedule) due(event int) time.Time {
	return s.start.Add((time.Duration(event-s.first) * time.Second / time.Duration(s.rate)).Truncate(liveTick))
}

func (r route) liveTurn(ctx context.Context, t *contest.Turn, job topicJob, launch launcher) error {
	scaled := func(events int) int { return events * r.Data.Events / liveEvents }
	backlog := max(1, scaled(backlogEvents))
	if backlog == r.Data.Events {
		return errors.New("too few events to pace; raise -scale")
	}
	if err := r.fill(ctx, job.input, backlog); err != nil {
		return err
	}
	cmd, err := launch(job)
	if err != nil {
		return err
	}
	var latencies []time.Duration
	_, err = t.TimeDuring(ctx, cmd, job.stop, func(ctx context.Context) error {
		if err := r.await(ctx, job, backlog); err != nil {
			return err
		}
		tail, err := r.Broker.Tail(ctx, job.output())
		if err != nil {
			return err
		}
		defer tail.Close()
		latencies, err = r.timeEvents(ctx, job.input, tail, schedule{time.Now(), liveRate, backlog, r.Data.Events})
		if err != nil || r.seal == nil {
			return err
		}
		return r.await(ctx, job, r.Data.Events+r.partitions) // the backlog's seal counts too
	})
	if err != nil {
		return err
	}
	latencies = latencies[scaled(settlingEvents):]
	slices.Sort(latencies)
	t.Record(liveP50, percentileMillis(latencies, 50))
	t.Record(liveP99, percentileMillis(latencies, 99))
	t.Record(liveMax, percentileMillis(latencies, 100))
	return nil
}

// timeEvents paces the events, and returns their latencies in that order. If it fails, those not seen have 0.
func (r route) timeEvents(ctx context.Context, input string, tail broker.Tail, plan schedule) ([]time.Duration, error) {
	ctx, fail := context.WithCancelCause(ctx)
	var producer sync.WaitGroup
	defer fail(nil)
	producer.Go(func() {
		if err := r.pace(ctx, input, plan); err != nil {
			fail(err)
		}
	})
	latencies, err := receive(ctx, tail, plan)
	if err != nil {
		fail(err)
	}
	producer.Wait()
	return latencies, context.Cause(ctx)
}

// pace sends all that is due at once, so that a slow acknowledgement does not lower the rate.
func (r route) pace(ctx context.Context, topic string, plan schedule) error {
	for next := plan.first; next < plan.end; {
		time.Sleep(time.Until(plan.due(next)))
		end := next + 1
		for now := time.Now(); end < plan.end && !plan.due(end).After(now); {
			end++
		}
		if err := r.Broker.Produce(ctx, topic, r.eventMessages(next, end)); err != nil {
			return err
		}
		next = end
	}
	if r.seal == nil {
		return nil
	}
	return r.seal(ctx, topic, plan.end)
}

// receive times events from when they were due, so that an engine that starves the producer pays for it.
func receive(ctx context.Context, tail broker.Tail, plan schedule) ([]time.Duration, error) {
	latencies := make([]time.Duration, plan.end-plan.first)
	for missing := len(latencies); missing > 0; {
		keys, err := tail.Keys(ctx)
		if err != nil {
			return latencies, err
		}
		now := time.Now()
		keys = slices.DeleteFunc(keys, func(key []byte) bool { return string(key) == sealKey })
		for _, key := range keys {
			event, err := strconv.Atoi(string(key))
			if err != nil || event < plan.first || event >= plan.end || latencies[event-plan.first] != 0 {
				return nil, fmt.Errorf("the output has a repeated or unknown key, %q", key)
			}
			latencies[event-plan.first] = now.Sub(plan.due(event))
		}
		missing -= len(keys)
	}
	return latencies, nil
}
