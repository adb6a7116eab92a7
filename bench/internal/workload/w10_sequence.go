package workload

import (
	"context"
	"fmt"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

// w10Sequence finds three payments of a card that rise in size. Some item could take two events in five.
var w10Sequence = Workload{
	OnDisk:  true,
	Data:    dataset.Spec{Events: 5_000_000, Users: 100_000, Kind: dataset.Cards},
	Results: func(dataset.Spec) int { return contest.AsTheFirst },
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		garnish := contest.Contestant{Name: "garnish", Run: func(t *contest.Turn) error {
			return s.timeGarnish(t, keyedPipeline(t, sequenceStep(s.Data), timedInput("events", s.events())), "--state", stateDir(t))
		}}
		return []contest.Contestant{garnish, s.flinkCEP("rocksdb"), s.flinkCEP("heap")}, nil
	},
}

func sequenceStep(data dataset.Spec) string {
	return fmt.Sprintf(`sequence:
      key: %s
      within: 6h
      match:
        - {name: small, when: amount < 100}
        - {name: middling, when: amount >= 400 and amount < 600}
        - {name: large, when: amount > 900 and merchant_id != small.merchant_id}`, data.CardPath())
}

func (s Setup) flinkCEP(backend string) contest.Contestant {
	return contest.Contestant{Name: "flink-" + backend, Role: contest.Peer, Run: func(t *contest.Turn) error {
		return s.timeFlink(t, "Probes", s.events(), s.Data.CardPath(), backend, stateDir(t))
	}}
}
