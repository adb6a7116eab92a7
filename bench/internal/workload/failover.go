package workload

import (
	"context"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

const (
	failoverPartitions = 4
	failoverTokens     = 1_440_000 // which make about 1 GiB of state
	failoverRate       = 5000      // events a second
	failoverEvents     = 25 * failoverRate
	failoverKillAfter  = 5 * time.Second
	failoverPoll       = 250 * time.Millisecond
)

var (
	failoverState = &contest.Figure{Heading: "State MiB", Format: "%.0f"}
	failoverGap   = &contest.Figure{Heading: "Gap in output s", Format: "%.1f", Range: true}
	failoverWait  = &contest.Figure{Heading: "Longest wait s", Format: "%.1f", Range: true}
)

// failover has two instances count the uses of tokens, and kills one while events come at a steady pace.
// Data.Events is the number of tokens. The backlog has each once, and the paced events have them again.
var failover = Workload{
	OnDisk:  true,
	Data:    dataset.Spec{Events: failoverTokens},
	Results: func(data dataset.Spec) int { return data.Events + failoverEvents },
	Figures: []*contest.Figure{failoverState, failoverGap, failoverWait},
	Publish: publishNothing,
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		r := route{Setup: s, partitions: failoverPartitions, messages: tokenUses(s.Data.Events).messages}
		return []contest.Contestant{{Name: "garnish", Run: func(t *contest.Turn) error {
			return r.withJob(ctx, topicJob{}, func(ctx context.Context, job topicJob) error { return r.failoverTurn(ctx, t, job) })
		}}}, nil
	},
}

// tokenUses is events that go round so many tokens, a millisecond apart.
type tokenUses int

// fields leaves the object open.
func (tokens tokenUses) fields(n int) []byte {
	const start = 1_700_000_000_000
	token := sha512.Sum512(strconv.AppendInt(nil, int64(n%int(tokens)), 10))
	return fmt.Appendf(nil, `{"id":%d,"ts":%d,"token":"%x%x"`, n, start+n, token, sha512.Sum512(token[:]))
}

func (tokens tokenUses) messages(first, end int) dataset.Messages {
	return func(yield func(key, value []byte) bool) {
		for n := first; n < end; n++ {
			if !yield(strconv.AppendInt(nil, int64(n), 10), append(tokens.fields(n), '}')) {
				return
			}
		}
	}
}

// results is the checksum of the right output for so many events.
func (tokens tokenUses) results(events int) (checksum.Sum, error) {
	return checksum.Values(func(yield func([]byte) bool) {
		for n := range events {
			if !yield(fmt.Appendf(tokens.fields(n), `,"uses":%d}`, 1+n/int(tokens))) {
				return
			}
		}
	})
}

func (r route) failoverPipeline(job topicJob) string {
	return fmt.Sprintf(`name: %s
kafka: {brokers: %q, compression: %s}
inputs:
  events: {topic: %s, time: ts}
steps:
  - features: {key: token, into: ., compute: {uses: {fn: count, over: 24h}}}
outputs:
  enriched: {topic: %s}
`, job.id, broker.Address, r.Broker.Codec, job.input, job.output())
}

func (r route) failoverTurn(ctx context.Context, t *contest.Turn, job topicJob) error {
	if err := r.fill(ctx, job.input, r.Data.Events); err != nil {
		return err
	}
	address, err := freeAddress()
	if err != nil {
		return err
	}
	survivor, err := r.garnish(t, r.failoverPipeline(job), "--state", stateDir(t), "--quiet=false", "--listen", address)
	if err != nil {
		return err
	}
	victim, err := r.Engines.Garnish("run", filepath.Join(t.Dir, "pipeline.yaml"), "--state", stateDir(t)+"-of-victim")
	if err != nil {
		return err
	}
	_, err = t.TimeDuring(ctx, survivor, syscall.SIGTERM, func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		_, err := process.MeasureDuring(ctx, victim, os.Kill, func(alive context.Context) error {
			if err := r.awaitStandbys(alive, t, job, address); err != nil {
				return err
			}
			group.Go(func() error { return r.timeGap(ctx, t, job) })
			pause(alive, failoverKillAfter)
			return nil
		})
		return errors.Join(err, group.Wait())
	})
	if err != nil {
		return err
	}
	return r.checkUses(ctx, t, job)
}

// awaitStandbys returns once the backlog is through, and the survivor has a warm copy of all state.
func (r route) awaitStandbys(ctx context.Context, t *contest.Turn, job topicJob, address string) error {
	if err := r.Broker.AwaitCount(ctx, job.output(), r.Data.Events); err != nil {
		return err
	}
	for !isAtRest(ctx, address) {
		pause(ctx, failoverPoll)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	t.Record(failoverState, float64(sizeOfTree(stateDir(t)))/(1<<20))
	return nil
}

// isAtRest reports that an instance sees two members, no move to come, and a warm standby of each task.
func isAtRest(ctx context.Context, address string) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/api/status", nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	type task struct{ Standbys []struct{ Warm bool } }
	var status struct {
		Group struct {
			Members         []struct{}
			Tasks           []task
			Unowned, Moving int
			Rebalancing     bool
		}
	}
	if json.NewDecoder(response.Body).Decode(&status) != nil {
		return false
	}
	g := status.Group
	isCold := func(t task) bool { return len(t.Standbys) == 0 || !t.Standbys[0].Warm }
	return len(g.Members) == 2 && g.Unowned+g.Moving == 0 && !g.Rebalancing && !slices.ContainsFunc(g.Tasks, isCold)
}

// sizeOfTree skips the files that go while it looks.
func sizeOfTree(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// timeGap paces the events, and records the longest time in which none came out.
func (r route) timeGap(ctx context.Context, t *contest.Turn, job topicJob) error {
	tail, err := r.Broker.Tail(ctx, job.output())
	if err != nil {
		return err
	}
	defer tail.Close()
	plan := schedule{start: time.Now(), rate: failoverRate, first: r.Data.Events, end: r.Data.Events + failoverEvents}
	latencies, err := r.timeEvents(ctx, job.input, tail, plan)
	if err != nil {
		return err
	}
	arrivals := make([]time.Duration, len(latencies))
	for i, latency := range latencies {
		arrivals[i] = plan.due(plan.first+i).Sub(plan.start) + latency
	}
	slices.Sort(arrivals)
	var gap time.Duration
	for i, arrival := range arrivals[1:] {
		gap = max(gap, arrival-arrivals[i])
	}
	t.Record(failoverGap, gap.Seconds())
	t.Record(failoverWait, slices.Max(latencies).Seconds())
	return nil
}

// checkUses fails unless each event came out once, with a count that includes the uses before the kill.
func (r route) checkUses(ctx context.Context, t *contest.Turn, job topicJob) error {
	got, err := r.Broker.Sum(ctx, job.output(), true)
	if err != nil {
		return err
	}
	t.Deliver(got)
	want, err := tokenUses(r.Data.Events).results(r.Data.Events + failoverEvents)
	if err == nil && got != want {
		return fmt.Errorf("its output of %d events is not the %d that were worked out", got.Lines, want.Lines)
	}
	return err
}
