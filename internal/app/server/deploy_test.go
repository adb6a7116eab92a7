package server

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/base/report"
)

// fullStatus has one of everything that has a metric.
type fullStatus struct{}

func (fullStatus) Describe(chan<- *prometheus.Desc) {}

func (fullStatus) Collect(out chan<- prometheus.Metric) {
	some := new(int64(1))
	scrape{out: out, redact: strings.Clone}.status(&report.Status{
		Health:  report.Judge([]report.Reason{{Verdict: report.Failing}}),
		Behind:  report.Behind{Bytes: some},
		Outline: report.Outline{Steps: []report.Part{{}}},
		Tables:  []report.TableHealth{{CurrentAsOf: time.Now()}},
		Slots:   []report.Slot{{}},
		Tasks:   []report.Task{{Watermark: time.Now(), Waiting: []report.Waiting{{}}, Lags: []report.Lag{{}}}},
		Group:   &report.Group{Lag: some, Tasks: []report.GroupTask{{Lag: some, Standbys: []report.Standby{{Lag: some}}}}},
		Summary: &report.Summary{
			Outputs: []report.Output{{}}, Joins: []report.Join{{}}, RuleSets: []report.RuleSet{{Rules: []report.Rule{{}}}},
			Steps: []report.Step{{Counts: map[string]int64{"revised": 1}, Late: &report.Lateness{}}},
		},
	})
}

// servedLabels returns the labels of each metric, as Prometheus would have them.
func servedLabels(t *testing.T) map[string][]string {
	registry := prometheus.NewRegistry()
	registry.MustRegister(fullStatus{})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	served := map[string][]string{"up": {"job", "instance"}}
	for _, family := range families {
		labels := []string{"job", "instance"}
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		if family.GetMetric()[0].GetHistogram() != nil {
			served[family.GetName()+"_bucket"] = append(labels, "le")
		} else {
			served[family.GetName()] = labels
		}
	}
	return served
}

var (
	selector  = regexp.MustCompile(`\b(garnish_\w+|up\b)(?:\{([^}]*)\})?`)
	matcher   = regexp.MustCompile(`(\w+)[=!]~?"`)
	grouping  = regexp.MustCompile(`by \(([^)]*)\)`)
	reference = regexp.MustCompile(`\{\{(?: \$labels\.)?(\w+) ?\}\}`)
)

// checkQuery requires that every metric is served, with the labels that the query and its text use.
func checkQuery(t *testing.T, served map[string][]string, query, text string) {
	t.Helper()
	var used []string
	for _, by := range grouping.FindAllStringSubmatch(query, -1) {
		used = append(used, strings.Split(by[1], ", ")...)
	}
	for _, label := range reference.FindAllStringSubmatch(text, -1) {
		used = append(used, label[1])
	}
	metrics := selector.FindAllStringSubmatch(query, -1)
	if metrics == nil {
		t.Errorf("%q has no metric", query)
	}
	for _, metric := range metrics {
		labels := append(slices.Clone(used), "job")
		for _, label := range matcher.FindAllStringSubmatch(metric[2], -1) {
			labels = append(labels, label[1])
		}
		for _, label := range labels {
			if !slices.Contains(served[metric[1]], label) {
				t.Errorf("%s: there is no metric %s with the label %s", query, metric[1], label)
			}
		}
	}
}

func readProjectFile(t *testing.T, path string) []byte {
	text, err := os.ReadFile("../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAlertsUseRealMetricsAndAreInTheManual(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations map[string]string
			}
		}
	}
	if err := yaml.Unmarshal(readProjectFile(t, "deploy/alerts.yaml"), &file); err != nil {
		t.Fatal(err)
	}
	served, manual := servedLabels(t), string(readProjectFile(t, "docs/alerts.md"))
	for _, rule := range file.Groups[0].Rules {
		checkQuery(t, served, rule.Expr, rule.Annotations["summary"])
		if !strings.Contains(manual, "| `"+rule.Alert+"` |") {
			t.Errorf("the manual lacks %s", rule.Alert)
		}
	}
	if listed := strings.Count(manual, "\n| `Garnish"); listed != len(file.Groups[0].Rules) {
		t.Errorf("the manual has %d alerts, and the rules %d", listed, len(file.Groups[0].Rules))
	}
}

func TestGrafanaUsesRealMetrics(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal(readProjectFile(t, "deploy/grafana.json"), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("there are no panels:", err)
	}
	served := servedLabels(t)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			checkQuery(t, served, target.Expr, target.LegendFormat)
		}
	}
}
