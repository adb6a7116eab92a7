package workload

import (
	"context"
	"fmt"
	"path/filepath"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

// w3 gives each transaction its card's count and sum over 24 hours, starting from a day of history.
var w3 = Workload{
	OnDisk: true,
	Data:   dataset.Spec{Events: 5_000_000, Users: 100_000, Kind: dataset.Cards},
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return []contest.Contestant{s.w3Garnish(), s.w3Flink("rocksdb"), s.w3Flink("heap")}, nil
	},
}

// w3Hot is w3 with one card, whose window then holds a fifth of all events.
var w3Hot = Workload{
	OnDisk: true,
	Data:   dataset.Spec{Events: 5_000_000, Users: 1, Kind: dataset.Cards},
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return []contest.Contestant{s.w3Garnish(), s.w3Flink("heap")}, nil
	},
}

func (s Setup) history() string { return filepath.Join(s.DataDir, dataset.HistoryFile) }

func (s Setup) w3Garnish() contest.Contestant {
	return contest.Contestant{Name: "garnish", Run: func(t *contest.Turn) error {
		return s.timeGarnish(t, fmt.Sprintf(`inputs:
  events: {file: %q, time: ts, lateness: 2s}
steps:
  - features:
      key: %s
      history: {file: %q}
      compute:
        count: {fn: count, over: 24h}
        sum: {fn: sum, of: amount, over: 24h}
outputs:
  enriched: {file: %q}
`, s.events(), s.Data.CardPath(), s.history(), t.OutputFile()), "--state", stateDir(t))
	}}
}

func (s Setup) w3Flink(backend string) contest.Contestant {
	return contest.Contestant{Name: "flink-" + backend, Role: contest.Peer, Run: func(t *contest.Turn) error {
		return s.timeFlink(t, "CardFeatures", s.events(), s.history(), s.Data.CardPath(), backend, stateDir(t))
	}}
}
