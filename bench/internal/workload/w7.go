package workload

import (
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const w7MemoryMiB = 512

// The w7 workloads each have one keyed step, whose state is larger than the memory limit.
var (
	w7Dedupe = w7(dataset.Spec{Events: 20_000_000, Users: 1_000_000, Span: 4 * time.Hour},
		dedupeStep, w7Peer{"Dedupe", dataset.Spec.IDPath})
	w7Sessions = w7(dataset.Spec{Events: 10_000_000, Users: 1_000_000, Span: time.Hour},
		sessionsStep, w7Peer{"Sessions", dataset.Spec.VisitPath})
	w7Sliding = w7(dataset.Spec{Events: 10_000_000, Users: 1_000_000, Span: 2 * time.Hour},
		slidingStep, w7Peer{"Sliding", dataset.Spec.UserPath})
)

const countAndSum = "compute: {n: {fn: count}, total: {fn: sum, of: amount}}"

func dedupeStep(data dataset.Spec) string {
	return fmt.Sprintf("dedupe: {key: %s, within: 1h}", data.IDPath())
}

func sessionsStep(data dataset.Spec) string {
	return fmt.Sprintf("window: {key: %s, session: 30m, %s}", data.VisitPath(), countAndSum)
}

func slidingStep(data dataset.Spec) string {
	return fmt.Sprintf("window: {key: %s, slide: {size: 1h, every: 15m}, %s}", data.UserPath(), countAndSum)
}

func w7(data dataset.Spec, step func(dataset.Spec) string, peer w7Peer) Workload {
	data.Kind = dataset.Clicks
	return Workload{
		OnDisk:  true,
		Data:    data,
		Results: func(dataset.Spec) int { return contest.AsTheFirst },
		Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
			pipeline := func(t *contest.Turn) string { return keyedPipeline(t, step(s.Data), timedInput("events", s.events())) }
			return []contest.Contestant{
				{Name: "garnish", Run: func(t *contest.Turn) error {
					return s.timeGarnish(t, pipeline(t), s.limited(t, w7MemoryMiB)...)
				}},
				{Name: "garnish-restart", Run: func(t *contest.Turn) error {
					return s.timeWithRestart(ctx, t, pipeline(t), s.limited(t, w7MemoryMiB)...)
				}},
				{Name: "flink", Role: contest.Peer, Run: func(t *contest.Turn) error {
					return s.timeFlink(t, peer.job, s.events(), stateDir(t), rocksDBMemory, peer.keyPath(s.Data))
				}},
			}, nil
		},
	}
}

// w7Peer is a job of Flink's, and the path of its key.
type w7Peer struct {
	job     string
	keyPath func(dataset.Spec) string
}

// timedInput allows for the disorder of the rough form.
func timedInput(name, file string) string {
	return fmt.Sprintf("%s: {file: %q, time: ts, lateness: 2s}", name, file)
}

func keyedPipeline(t *contest.Turn, step string, inputs ...string) string {
	return fmt.Sprintf(`inputs:
  %s
steps:
  - %s
outputs:
  results: {file: %q}
`, strings.Join(inputs, "\n  "), step, t.OutputFile())
}
