package garnish_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish"
	"example.com/garnish/internal/app/stateadmin"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit"
)

const (
	rememberingSettings = `inputs: {in: {topic: in, time: ts}}
tables: {rules: {topic: rules, key: id}}
steps: [{rules: {table: rules}}]
outputs: {out: {topic: out}}
`
	countingRule = `{"id":"count","key":"payer","compute":{"n":{"fn":"count","over":"1h"}},"set":{"n":"n"}}`
)

type counted struct {
	Minute, N  int
	Rules      []string
	Incomplete []string `json:"_incomplete_rules"`
}

func startRemembering(t *testing.T) *testkit.Kafka {
	t.Helper()
	_, kafka := startBrokers(t, "out")
	kafka.Create("in", 3)
	kafka.Create("rules", 1, "cleanup.policy=compact")
	kafka.Produce("rules", testkit.Record(0, "plain", `{"id":"plain","when":"minute >= 0"}`))
	return kafka
}

// payments are of one payer, one a minute, in each partition in turn.
func payments(from, to int) (records []*kgo.Record) {
	for minute := from; minute < to; minute++ {
		records = append(records, testkit.Record(int32(minute%3), "", fmt.Sprintf(`{"ts":%d,"minute":%d,"payer":"a"}`, 1_700_000_000+60*minute, minute)))
	}
	return records
}

func countsOf(kafka *testkit.Kafka, count int) (all []counted) {
	for _, record := range kafka.Committed("out", count) {
		var c counted
		kafka.Must(json.Unmarshal(record.Value, &c))
		all = append(all, c)
	}
	return all
}

func hasStage(t *testing.T, kafka *testkit.Kafka) bool {
	t.Helper()
	topics, err := kafka.Admin.ListTopics(t.Context())
	kafka.Must(err)
	return strings.Contains(fmt.Sprint(topics.Names()), "repartition")
}

func TestARuleThatRemembersGivesARunningStepItsStage(t *testing.T) {
	t.Parallel()
	kafka := startRemembering(t)
	kafka.Produce("in", payments(0, 6)...)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	pipeline := parseOn(t, kafka, rememberingSettings)
	go func() {
		_, err := pipeline.Run(ctx, garnish.Options{StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
		ended <- err
	}()
	countsOf(kafka, 6)
	if hasStage(t, kafka) {
		t.Error("plain rules have a stage")
	}
	kafka.Produce("rules", testkit.Record(0, "count", countingRule))
	first := 6 // the minute of the first event that meets it
	for ; ; first++ {
		kafka.Produce("in", payments(first, first+1)...)
		if countsOf(kafka, first+1)[first].N > 0 {
			break
		}
	}
	stop()
	kafka.Must(<-ended)

	kafka.Produce("in", payments(first+1, first+70)...)
	runToEnd(t, kafka, t.TempDir(), rememberingSettings)
	for i, got := range countsOf(kafka, first+70)[first:] {
		if got.Minute != first+i || got.N != min(i+1, 60) || (got.Incomplete != nil) != (i < 60) {
			t.Fatalf("event %d after the rule came is %+v", i, got)
		}
	}
}

func TestRulesThatRememberAreRescaled(t *testing.T) {
	t.Parallel()
	kafka := startRemembering(t)
	kafka.Produce("rules", testkit.Record(0, "count", countingRule))
	kafka.Produce("in", payments(0, 20)...)
	runToEnd(t, kafka, t.TempDir(), rememberingSettings)

	from := filepath.Join(t.TempDir(), "saved")
	saving, err := config.Parse(fmt.Appendf(nil, "kafka: {brokers: %q, group: g}\n%s", kafka.Brokers[0], rememberingSettings), from+".yaml")
	kafka.Must(err)
	archive, err := stateadmin.OpenArchive(saving, stateadmin.Options{})
	kafka.Must(err)
	var saved bytes.Buffer
	_, err = archive.Save(t.Context(), &saved)
	kafka.Must(err)
	kafka.Must(os.WriteFile(from, saved.Bytes(), 0o600))
	kafka.Produce("in", payments(20, 40)...)
	text := fmt.Appendf(nil, "kafka: {brokers: %q, group: wider, tasks: 7}\n%s", kafka.Brokers[0], rememberingSettings)
	wider, err := garnish.Parse(text, filepath.Join(t.TempDir(), "p.yaml"))
	kafka.Must(err)
	_, err = wider.Run(t.Context(), garnish.Options{UntilEnd: true, From: from, StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	kafka.Must(err)
	for i, got := range countsOf(kafka, 40) {
		if got.Minute != i || got.N != i+1 || got.Incomplete != nil {
			t.Fatalf("event %d is %+v", i, got)
		}
	}
}
