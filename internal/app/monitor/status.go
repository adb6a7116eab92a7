package monitor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/task"
)

// lagPatience is how long a status waits to hear where topics or databases' logs end. After that it
// goes without their lag.
const lagPatience = time.Second

// Status waits for no task.
func (m *Monitor) Status(ctx context.Context) report.Status {
	m.run.open.RLock()
	defer m.run.open.RUnlock()
	obstacles := m.obstacles(ctx)
	status := m.figures(ctx)
	status.Obstacles = causesOf(obstacles)
	m.judge(&status, obstacles)
	return status
}

func (m *Monitor) figures(ctx context.Context) report.Status {
	status := report.Status{
		Pipeline: m.plan.Pipeline.Name, Runner: m.plan.Pipeline.Runner, Live: m.plan.Live, Ready: m.ready(), Outline: m.outline(),
		Tables: []report.TableHealth{}, Tasks: []report.Task{}, Commits: m.board.Commits(), Time: time.Now().UTC(),
	}
	for number := range m.plan.Pipeline.Tables {
		status.Tables = append(status.Tables, m.healthOf(number))
	}
	status.Slots = m.slots(ctx)
	if !status.Ready {
		return status
	}
	status.Group = m.group(ctx)
	progress := m.run.Progress()
	status.Summary = m.run.Summary()
	status.ReadBytes = progress.Read
	status.TotalBytes = progress.Total

	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	ends := map[string][]int64{}
	stale := m.plan.Live && m.run.tables.Stale() != ""
	for _, handle := range m.board.Handles() {
		posted := handle.Status()
		figures := report.Task{
			Name: handle.Name, Paused: stale || posted.Full || handle.Shards.Stale() != "",
			Waiting: append([]report.Waiting{}, posted.Waiting...), Lags: m.lagsOf(ctx, posted, ends),
		}
		mark := posted.Watermark
		if mark > event.MinTime && mark < event.MaxTime {
			figures.Watermark = mark.Std()
		}
		status.Tasks = append(status.Tasks, figures)
	}
	status.Behind = m.behind(&status)
	return status
}

func (m *Monitor) behind(status *report.Status) (behind report.Behind) {
	add := func(sum **int64, part int64) { *sum = new(*cmp.Or(*sum, new(int64)) + part) }
	if files, ok := m.run.current.Load().runner.(fileReader); ok {
		if unread, known := files.Unread(); known {
			add(&behind.Bytes, unread)
		}
	}
	for _, slot := range status.Slots {
		add(&behind.Bytes, slot.LagBytes)
	}
	for _, task := range status.Tasks {
		for _, lag := range task.Lags {
			add(&behind.Records, lag.Records)
		}
		if !task.Watermark.IsZero() {
			behind.Seconds = new(max(*cmp.Or(behind.Seconds, new(float64)), status.Time.Sub(task.Watermark).Seconds()))
		}
	}
	return behind
}

// fileReader is a Runner whose inputs may be files.
type fileReader interface {
	Unread() (bytes int64, known bool)
}

// healthOf sums a table's shards, and takes the worst of their standings.
func (m *Monitor) healthOf(number int) report.TableHealth {
	settings := &m.plan.Pipeline.Tables[number]
	sum := report.TableHealth{Table: report.Table{Name: settings.Name}}
	for i, f := range m.feedsOf(number) {
		shard := f.Health()
		if i == 0 {
			sum = shard
			continue
		}
		sum.Rows += shard.Rows
		sum.Versions += shard.Versions
		sum.Bytes += shard.Bytes
		sum.OnDisk = sum.OnDisk || shard.OnDisk
		sum.Fault = cmp.Or(sum.Fault, shard.Fault)
		if shard.CurrentAsOf.Before(sum.CurrentAsOf) {
			sum.CurrentAsOf = shard.CurrentAsOf
		}
	}
	sum.Loaded = sum.Loaded || m.ready() // kept rows may stand in for a refused snapshot
	sum.Kind = connectors.TraitsOf(&settings.Source).Kind
	if settings.OnDemand != nil {
		sum.Kind = "on_demand"
	}
	return sum
}

// slots asks the databases, since a reader that is paused does not know its lag. It
// leaves an outage for the readers to report.
func (m *Monitor) slots(ctx context.Context) (all []report.Slot) {
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	for _, f := range m.run.followed {
		slots, _ := f.source.Slots(ctx)
		for _, slot := range slots {
			all = append(all, report.Slot{Name: slot.Name, Source: f.name, LagBytes: slot.LagBytes, RetainedBytes: slot.RetainedBytes})
		}
	}
	return all
}

// lagsOf asks the brokers about each topic that is not yet in ends.
func (m *Monitor) lagsOf(ctx context.Context, posted *board.Status, ends map[string][]int64) []report.Lag {
	lags := []report.Lag{}
	for i, position := range posted.Positions {
		topic := m.topicOf(posted.Partitions[i], position.Origin)
		_, asked := ends[topic]
		if !asked && topic != "" {
			ends[topic] = m.endsOf(ctx, topic)
		}
		for partition, end := range ends[topic] {
			if position.Origin == event.PartitionOrigin(topic, int32(partition)) {
				lags = append(lags, report.Lag{Topic: topic, Partition: int32(partition), Records: max(0, end-position.Offset)})
			}
		}
	}
	return lags
}

func (m *Monitor) topicOf(p task.Partition, origin string) string {
	if p.Relayed {
		return p.Intake.Name
	}
	inputs := m.plan.Pipeline.Inputs
	in := &inputs[slices.IndexFunc(inputs, func(in config.Input) bool { return in.Name == p.Intake.Name })]
	if !connectors.TraitsOf(&in.Source).Topics {
		return ""
	}
	topic, _, _ := strings.Cut(origin, "[")
	return topic
}

// endsOf leaves an outage for the readers to report.
func (m *Monitor) endsOf(ctx context.Context, name string) []int64 {
	topic, err := m.run.cluster.Describe(ctx, name)
	if err != nil {
		return nil
	}
	ends, err := m.run.cluster.HighWatermarks(ctx, topic)
	if err != nil {
		return nil
	}
	return ends
}
