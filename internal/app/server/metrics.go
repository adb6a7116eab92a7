package server

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/table"
)

// maxRuleLabels is how many rules of a step have series of their own. Rules are
// the only labels that come from data, and not from the pipeline or its topics.
const (
	maxRuleLabels = 200
	otherRules    = "(others)"
)

func metricsHandler(run *monitor.Monitor) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{run}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxConcurrent, Timeout: requestTimeout,
	})
}

// collector makes all metrics from a status, at the time of the scrape.
type collector struct{ run *monitor.Monitor }

// Describe describes nothing, which tells the registry that the set varies.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	status := c.run.Status(context.Background())
	scrape{out: out, redact: c.run.Redact, now: status.Time}.status(&status)
}

func (s scrape) status(status *report.Status) {
	s.with("pipeline", status.Pipeline).with("runner", status.Runner).gauge("ready", "1 while the instance can work.", flag(len(status.Obstacles) == 0))
	s.health(status.Health)
	for _, health := range status.Tables {
		s.with("table", health.Name).table(health)
	}
	for _, slot := range status.Slots {
		s := s.with("source", slot.Source).with("slot", slot.Name)
		s.gauge("replication_lag_bytes", "The database's log after what has been acknowledged.", float64(slot.LagBytes))
		s.gauge("replication_retained_bytes", "The log that the database keeps for the slot.", float64(slot.RetainedBytes))
	}
	if status.Summary == nil {
		return
	}
	if unread := status.Behind.Bytes; unread != nil {
		s.gauge("input_remaining_bytes", "Bytes of files and of databases' logs that have yet to be read.", float64(*unread))
	}
	for _, step := range status.Outline.Steps {
		s.with("step", step.Name).flow(step.Flow)
	}
	s.summary(status.Summary)
	s.tasks(status.Tasks)
	s.commits(status.Commits)
	if status.Group != nil {
		s.group(status.Group)
	}
}

func (s scrape) health(health report.Health) {
	for _, verdict := range report.Verdicts {
		s.with("verdict", string(verdict)).gauge("health", "1 for the verdict that holds, as on the dashboard.", flag(verdict == health.Verdict))
	}
	for _, reason := range health.Reasons {
		s.with("verdict", string(reason.Verdict)).with("kind", reason.Kind).with("subject", reason.Subject).
			gauge("health_reason_seconds", "How long a reason for the verdict has held.", s.since(reason.Since))
	}
}

func (s scrape) flow(flow report.Flow) {
	s.counter("step_in_total", "Events that reached the step.", flow.In)
	s.counter("step_out_total", "Events that the step passed on.", flow.Out)
	description := s.describe("step_seconds_total", "An estimate of the time spent in the step, over all workers.")
	s.out <- prometheus.MustNewConstMetric(description, prometheus.CounterValue, flow.Seconds, s.values...)
}

func (s scrape) table(t report.TableHealth) {
	s.gauge("table_loaded", "1 once the table is loaded.", flag(t.Loaded))
	s.gauge("table_failing", "1 if the last look at the table's source failed or was refused.", flag(t.Fault != ""))
	s.gauge("table_rows", "Keys that have a row.", float64(t.Rows))
	s.gauge("table_bytes", "The table's size, in memory or on disk.", float64(t.Bytes))
	s.gauge("table_on_disk", "1 if the table has outgrown its memory.", flag(t.OnDisk))
	s.gauge("table_version", "Snapshots, or records of a log, that this run has taken in.", float64(t.Version))
	s.counter("table_refused_total", "Snapshots that were refused.", t.Refused)
	s.gauge("table_skipped_rows", "Rows with no key, and bad records of a log.", float64(t.Skipped))
	if !t.CurrentAsOf.IsZero() {
		s.gauge("table_staleness_seconds", "Time since the table was last known to hold all that its source did.", s.since(t.CurrentAsOf))
	}
}

func (s scrape) summary(summary *report.Summary) {
	s.counter("events_total", "Records read from the inputs.", summary.Events)
	s.counter("errors_total", "Events that went to on_error.", summary.Errors)
	for _, output := range summary.Outputs {
		s.with("output", output.Name).counter("output_events_total", "Events written.", output.Events)
	}
	for _, join := range summary.Joins {
		s := s.with("step", join.Step).with("table", join.Table)
		s.counter("join_hits_total", "Lookups that found a row.", join.Hits)
		s.counter("join_waited_total", "Events that were parked.", join.Waited)
		for reason := table.Hit + 1; reason < table.ReasonCount; reason++ {
			if reason == table.NoPattern {
				continue // only parse has it
			}
			s.with("reason", reason.String()).counter("join_misses_total", "Lookups that found no row.", join.Reasons[reason.String()])
		}
	}
	for _, step := range summary.Steps {
		for name, count := range step.Counts {
			s.with("step", step.Step).with("count", name).counter("step_events_total", "A step's own counts, such as late and no_key.", count)
		}
		if step.Late != nil {
			s.with("step", step.Step).lateness(step.Late)
		}
	}
	for _, set := range summary.RuleSets {
		s.with("step", set.Step).rules(set)
	}
}

func (s scrape) lateness(late *report.Lateness) {
	var count uint64
	for _, outcome := range report.Outcomes {
		count += uint64(late.Outcomes[outcome])
		s.with("outcome", string(outcome)).counter("late_events_total", "Late events, by what became of them.", late.Outcomes[outcome])
	}
	buckets := map[float64]uint64{}
	for i, bound := range report.LateBounds {
		buckets[bound] = late.Within[i]
	}
	description := s.describe("late_seconds", "How far late events were behind the newest.")
	s.out <- prometheus.MustNewConstHistogram(description, count, late.Seconds, buckets, s.values...)
}

func (s scrape) rules(set report.RuleSet) {
	s.counter("rules_events_total", "Events that met the rules.", set.Events)
	s.counter("rules_matched_total", "Events for which a rule fired.", set.Matched)
	s.counter("rules_refused_total", "Updates that were refused for a broken rule.", set.Refused)
	s.with("version", set.Version).gauge("rules_info", "Always 1; version is a digest of the rules in force.", 1)
	rules := set.Rules
	if len(rules) > maxRuleLabels {
		others := report.Rule{ID: otherRules}
		for _, rule := range rules[maxRuleLabels:] {
			others.Hits += rule.Hits
			others.Errors += rule.Errors
		}
		rules = append(rules[:maxRuleLabels:maxRuleLabels], others)
	}
	for _, rule := range rules {
		s := s.with("rule", rule.ID)
		s.counter("rule_hits_total", "Events for which the rule fired.", rule.Hits)
		s.counter("rule_errors_total", "Events on which the rule failed.", rule.Errors)
	}
}

func (s scrape) tasks(tasks []report.Task) {
	s.gauge("tasks", "Tasks that are running on this instance.", float64(len(tasks)))
	for _, task := range tasks {
		s := s.with("task", task.Name)
		s.gauge("input_paused", "1 while a full wait buffer or a stale table holds the input back.", flag(task.Paused))
		if !task.Watermark.IsZero() {
			s.gauge("watermark_timestamp_seconds", "The task's watermark, as a Unix time.", float64(task.Watermark.UnixMilli())/1000)
		}
		for _, waiting := range task.Waiting {
			s := s.with("step", waiting.Step)
			s.gauge("parked_events", "Events that wait.", float64(waiting.Events))
			s.gauge("parked_oldest_seconds", "How long the oldest event has waited, or 0.", s.since(waiting.Since))
		}
		lags := map[report.Lag]int64{} // two inputs may read one topic
		for _, lag := range task.Lags {
			partition := report.Lag{Topic: lag.Topic, Partition: lag.Partition}
			lags[partition] = max(lags[partition], lag.Records)
		}
		for partition, records := range lags {
			s.with("topic", partition.Topic).with("partition", strconv.Itoa(int(partition.Partition))).
				gauge("lag_records", "Offsets between the task and the partition's high watermark.", float64(records))
		}
	}
}

func (s scrape) commits(commits report.Commits) {
	buckets := map[float64]uint64{}
	for i, bound := range report.CommitBounds {
		buckets[bound] = commits.Within[i]
	}
	s.out <- prometheus.MustNewConstHistogram(s.describe("commit_seconds", "How long commits took."), commits.Count, commits.Seconds, buckets)
}

// scrape writes series that share some labels.
type scrape struct {
	out           chan<- prometheus.Metric
	redact        func(string) string
	now           time.Time
	names, values []string
}

func (s scrape) with(name, value string) scrape {
	count := len(s.names)
	s.names = append(s.names[:count:count], name)
	s.values = append(s.values[:count:count], strings.ToValidUTF8(s.redact(value), "\uFFFD"))
	return s
}

func (s scrape) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("garnish_"+name, help, s.names, nil)
}

func (s scrape) gauge(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value, s.values...)
}

func (s scrape) counter(name, help string, value int64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.CounterValue, float64(value), s.values...)
}

func (s scrape) since(then time.Time) float64 {
	if then.IsZero() {
		return 0
	}
	return max(0, s.now.Sub(then).Seconds())
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
