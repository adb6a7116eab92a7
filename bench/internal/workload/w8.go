package workload

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

// w8Commit is the peers' interval. Each commit stores their changed cards, so a long one favours them.
const w8Commit = 5 * time.Second

// w8 is w3 from topic to topic, exactly once and with no history. The input is partitioned by id.
func w8(partitions int) Workload {
	return Workload{
		OnDisk:  true,
		Data:    w8Data(w3.Data.Events),
		Results: func(data dataset.Spec) int { return data.Events + partitions },
		Figures: []*contest.Figure{w2Wall, w2CPU, w2Efficiency, w2Peak},
		Publish: func(ctx context.Context, s Setup) error {
			if err := s.Broker.Create(ctx, "delete", partitions, s.topic("events")); err != nil {
				return err
			}
			return s.w8Route(partitions).fill(ctx, s.topic("events"), s.Data.Events)
		},
		Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
			return s.w8Route(partitions).contestants(ctx, w8Commit, route.w8Turn), nil
		},
	}
}

// w8Live is w8 at the pace of w2Live.
func w8Live(partitions int) Workload {
	return Workload{
		OnDisk:  true,
		Data:    w8Data(liveEvents),
		Results: func(data dataset.Spec) int { return data.Events + 2*partitions },
		Figures: w2Live.Figures,
		Publish: publishNothing,
		Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
			return s.w8Route(partitions).contestants(ctx, liveCommit, route.liveTurn), nil
		},
	}
}

func w8Data(events int) dataset.Spec {
	return dataset.Spec{Kind: dataset.Cards, Events: events, Users: w3.Data.Users}
}

func (s Setup) w8Route(partitions int) route {
	arguments := func(extra string) []string { return []string{strconv.Itoa(partitions), s.Data.CardPath(), extra} }
	flink := func(backend string) topicPeer {
		return topicPeer{"flink-" + backend, s.Engines.FlinkFeatures, func(topicJob) []string { return arguments(backend) }}
	}
	return route{
		Setup:      s,
		partitions: partitions,
		pipeline:   func(job topicJob) string { return s.featuresPipeline(job, "time: ts") },
		peers: []topicPeer{
			{"streams", s.Engines.StreamsFeatures, func(job topicJob) []string { return arguments(job.through()) }},
			flink("heap"),
			flink("rocksdb"),
		},
		// The peers hold an event until every partition has come as far, which these events tell them.
		seal: func(ctx context.Context, topic string, events int) error {
			return s.Broker.ProduceToEach(ctx, topic, []byte(sealKey), s.Data.Cardless(events-1))
		},
		await: func(ctx context.Context, job topicJob, events int) error {
			return s.Broker.AwaitCount(ctx, job.output(), events+partitions)
		},
	}
}

func (s Setup) featuresPipeline(job topicJob, inputSettings string) string {
	return fmt.Sprintf(`name: %s
kafka: {brokers: %q, compression: %s}
inputs:
  events: {topic: %s, %s}
steps:
  - features:
      key: %s
      compute:
        count: {fn: count, over: 24h}
        sum: {fn: sum, of: amount, over: 24h}
outputs:
  enriched: {topic: %s}
`, job.id, broker.Address, s.Broker.Codec, job.input, inputSettings, s.Data.CardPath(), job.output())
}

func (r route) w8Turn(ctx context.Context, t *contest.Turn, job topicJob, launch launcher) error {
	job.input = r.topic("events")
	cmd, err := launch(job)
	if err != nil {
		return err
	}
	usage, err := t.TimeDuring(ctx, cmd, job.stop, func(ctx context.Context) error { return r.await(ctx, job, r.Data.Events) })
	if err != nil {
		return err
	}
	r.recordCost(t, usage)
	return nil
}
