package workload

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

const (
	w2Partitions = 4
	// w2Commit is the peers' interval. It is no shorter than Garnish's by default, which favours them.
	w2Commit = time.Second
)

var (
	w2Wall       = &contest.Figure{Heading: "Wall s", Format: "%.2f", Range: true, Better: contest.Lower}
	w2CPU        = &contest.Figure{Heading: "Engine CPU s", Format: "%.2f", Range: true}
	w2Efficiency = &contest.Figure{Heading: "Events per engine CPU s", Format: "%.1fk", Better: contest.Higher}
	w2Steady     = &contest.Figure{Heading: "Events/s from the first output", Format: "%.0fk"}
	w2Loaded     = &contest.Figure{Heading: "Tables loaded s", Format: "%.2f", Better: contest.Lower}
	w2First      = &contest.Figure{Heading: "First output s", Format: "%.2f", Better: contest.Lower}
	w2Peak       = &contest.Figure{Heading: "Peak MiB", Format: "%.0f", Better: contest.Lower}
)

// w2 is w1 from topic to topic, exactly once, with the tables in compacted topics.
var w2 = Workload{
	Data:    w1.Data,
	Figures: []*contest.Figure{w2Wall, w2CPU, w2Efficiency, w2Steady, w2Loaded, w2First, w2Peak},
	Publish: func(ctx context.Context, s Setup) error {
		if err := publishTables(ctx, s); err != nil {
			return err
		}
		if err := s.Broker.Create(ctx, "delete", w2Partitions, s.topic("events")); err != nil {
			return err
		}
		return s.Broker.Produce(ctx, s.topic("events"), s.Data.EventMessages(0, s.Data.Events))
	},
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return s.w2Route().contestants(ctx, w2Commit, route.w2Turn), nil
	},
}

func publishTables(ctx context.Context, s Setup) error {
	for i, table := range s.Data.Tables() {
		if err := s.Broker.Create(ctx, "compact", w2Partitions, s.topic(table.Name)); err != nil {
			return err
		}
		if err := s.Broker.Produce(ctx, s.topic(table.Name), s.Data.RowMessages(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s Setup) w2Route() route {
	var joins []string
	for i, table := range s.Data.Tables() {
		joins = append(joins, s.topic(table.Name), strconv.Itoa(s.Data.RowCount(i)), strconv.FormatBool(table.TextKey),
			table.KeyPath, table.Into)
	}
	arguments := func(topicJob) []string { return joins }
	return route{
		Setup:      s,
		partitions: w2Partitions,
		pipeline:   s.w2Pipeline,
		peers:      []topicPeer{{"streams", s.Engines.StreamsJoin, arguments}, {"flink", s.Engines.FlinkJoin, arguments}},
		await: func(ctx context.Context, job topicJob, _ int) error {
			return s.Broker.AwaitCommitted(ctx, job.input, job.output())
		},
	}
}

func (s Setup) w2Pipeline(job topicJob) string {
	tables := lines(s.Data.Tables(), func(t dataset.Table) string {
		return fmt.Sprintf("  %s: {topic: %s}", t.Name, s.topic(t.Name))
	})
	steps := lines(s.Data.Tables(), func(t dataset.Table) string {
		return fmt.Sprintf("  - join: {table: %s, key: %s, into: %s}", t.Name, t.KeyPath, t.Into)
	})
	return fmt.Sprintf(`name: %s
reasons: false
kafka: {brokers: %q, compression: %s}
inputs:
  events: {topic: %s}
tables:
%ssteps:
%soutputs:
  enriched: {topic: %s}
`, job.id, broker.Address, s.Broker.Codec, job.input, tables, steps, job.output())
}

// w2Turn times two things from the start of the process: the line that each engine logs when its last table
// is whole, and the first record that reaches the broker, committed or not.
func (r route) w2Turn(ctx context.Context, t *contest.Turn, job topicJob, launch launcher) error {
	job.input = r.topic("events")
	cmd, err := launch(job)
	if err != nil {
		return err
	}
	var start time.Time
	var first time.Duration
	notice := &process.Notice{Text: "the tables are loaded"}
	cmd.Stderr = notice
	usage, err := t.TimeDuring(ctx, cmd, job.stop, func(ctx context.Context) error {
		start = time.Now()
		if err := r.Broker.AwaitFirst(ctx, job.output()); err != nil {
			return err
		}
		first = time.Since(start)
		return r.await(ctx, job, r.Data.Events)
	})
	if err != nil {
		return err
	}
	loaded, said := notice.Time()
	if !said {
		return fmt.Errorf("it never logged %q", notice.Text)
	}
	r.recordCost(t, usage)
	t.Record(w2Steady, float64(r.Data.Events)/1000/(usage.Wall-first).Seconds())
	t.Record(w2Loaded, loaded.Sub(start).Seconds())
	t.Record(w2First, first.Seconds())
	return nil
}

func (r route) recordCost(t *contest.Turn, usage process.Usage) {
	t.Record(w2Wall, usage.Wall.Seconds())
	t.Record(w2CPU, usage.CPU.Seconds())
	t.Record(w2Efficiency, float64(r.Data.Events)/1000/usage.CPU.Seconds())
	t.Record(w2Peak, usage.PeakMiB)
}
