package workload

import (
	"cmp"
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
	tickEvents = liveRate / int(time.Second/liveTick)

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
		return s.topicContestants(ctx, liveCommit, s.liveTurn), nil
	},
}

// schedule says when each of the paced events, from first up to end, is due.
type schedule struct {
	start      time.Time
	first, end int
}

func (s schedule) due(event int) time.Time {
	return s.start.Add(time.Duration((event-s.first)/tickEvents) * liveTick)
}

func (s Setup) liveTurn(ctx context.Context, t *contest.Turn, job topicJob, launch launcher) error {
	scaled := func(events int) int { return events * s.Data.Events / liveEvents }
	backlog := max(1, scaled(backlogEvents))
	if backlog == s.Data.Events {
		return errors.New("too few events to pace; raise -scale")
	}
	if err := s.Broker.Produce(ctx, job.input, s.Data.EventMessages(0, backlog)); err != nil {
		return err
	}
	cmd, err := launch(job)
	if err != nil {
		return err
	}
	var latencies []time.Duration
	_, err = t.TimeDuring(ctx, cmd, func(ctx context.Context) error {
		if err := s.Broker.AwaitCommitted(ctx, job.input, job.output()); err != nil {
			return err
		}
		latencies, err = s.timeEvents(ctx, job, backlog)
		return err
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

// timeEvents paces the events from first on, and returns their latencies in that order.
func (s Setup) timeEvents(ctx context.Context, job topicJob, first int) ([]time.Duration, error) {
	tail, err := s.Broker.Tail(ctx, job.output())
	if err != nil {
		return nil, err
	}
	defer tail.Close()
	plan := schedule{time.Now(), first, s.Data.Events}
	ctx, fail := context.WithCancelCause(ctx)
	var producer sync.WaitGroup
	defer producer.Wait()
	defer fail(nil)
	producer.Go(func() {
		if err := s.pace(ctx, job.input, plan); err != nil {
			fail(err)
		}
	})
	latencies, err := receive(ctx, tail, plan)
	return latencies, cmp.Or(context.Cause(ctx), err)
}

// pace sends all that is due at once, so that a slow acknowledgement does not lower the rate.
func (s Setup) pace(ctx context.Context, topic string, plan schedule) error {
	for next := plan.first; next < plan.end; {
		time.Sleep(time.Until(plan.due(next)))
		end := min(plan.end, plan.first+(1+int(time.Since(plan.start)/liveTick))*tickEvents)
		if err := s.Broker.Produce(ctx, topic, s.Data.EventMessages(next, end)); err != nil {
			return err
		}
		next = end
	}
	return nil
}

// receive times events from when they were due, so that an engine that starves the producer pays for it.
func receive(ctx context.Context, tail broker.Tail, plan schedule) ([]time.Duration, error) {
	latencies := make([]time.Duration, plan.end-plan.first)
	for missing := len(latencies); missing > 0; {
		keys, err := tail.Keys(ctx)
		if err != nil {
			return nil, err
		}
		now := time.Now()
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
