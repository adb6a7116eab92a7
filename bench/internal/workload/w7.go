package workload

import (
	"context"
	"fmt"
	"time"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const w7MemoryMiB = 512

// The w7 workloads each have one keyed step, whose state is larger than the memory limit.
var (
	w7Dedupe   = w7(dataset.Spec{Events: 20_000_000, Users: 1_000_000, Span: 4 * time.Hour}, dedupeStep)
	w7Sessions = w7(dataset.Spec{Events: 10_000_000, Users: 1_000_000, Span: time.Hour}, sessionsStep)
	w7Sliding  = w7(dataset.Spec{Events: 10_000_000, Users: 1_000_000, Span: 2 * time.Hour}, slidingStep)
)

const countAndSum = "compute: {n: {fn: count}, total: {fn: sum, of: amount}}"

func dedupeStep(dataset.Spec) string { return "dedupe: {key: id, within: 1h}" }

func sessionsStep(data dataset.Spec) string {
	return fmt.Sprintf("window: {key: %s, session: 30m, %s}", data.VisitPath(), countAndSum)
}

func slidingStep(data dataset.Spec) string {
	return fmt.Sprintf("window: {key: %s, slide: {size: 1h, every: 15m}, %s}", data.UserPath(), countAndSum)
}

func w7(data dataset.Spec, step func(dataset.Spec) string) Workload {
	data.Kind = dataset.Clicks
	return Workload{
		OnDisk:  true,
		Data:    data,
		Results: func(dataset.Spec) int { return contest.AsTheFirst },
		Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
			return []contest.Contestant{{Name: "garnish", Run: func(t *contest.Turn) error {
				return s.timeGarnish(t, fmt.Sprintf(`inputs:
  events: {file: %q, time: ts, lateness: 2s}
steps:
  - %s
outputs:
  results: {file: %q}
`, s.events(), step(s.Data), t.OutputFile()), s.limited(t, w7MemoryMiB)...)
			}}}, nil
		},
	}
}
