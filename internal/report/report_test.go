package report_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"example.com/garnish/internal/report"
)

func TestFrequentKeysSurviveAFloodOfRareOnes(t *testing.T) {
	var keys report.Frequent
	for i := range 50_000 {
		if keys.Add(fmt.Append(nil, i)); i%100 == 0 {
			keys.Add([]byte("common"))
		}
	}
	if top := keys.Top(1); top[0] != (report.KeyCount{Key: "common", Count: 500}) {
		t.Errorf("got %v", top)
	}
}

func TestTextNeverRoundsAMissAway(t *testing.T) {
	got := report.Text(&report.Summary{
		Pipeline: "orders", Events: 1_000_000, Seconds: 2, EventsPerSecond: 500_000,
		Joins: []report.Join{{
			Step: "join users", Hits: 999_999, Misses: 1, HitRate: 0.999999,
			Reasons: map[string]int64{"unknown_key": 1}, MissingKeys: []report.KeyCount{{Key: "7 \x1b", Count: 1}},
		}},
	})
	const want = `orders: 1,000,000 events in 2.00s (500,000 a second)
  join users  99.9% hit (999,999 of 1,000,000), 1 unknown_key
              missing most often: "7 \x1b" (1)
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWarningsAreSaidOnceAndRedacted(t *testing.T) {
	var out strings.Builder
	hide := strings.NewReplacer("hunter2", "***").Replace
	warner := report.NewWarner(slog.New(report.Redacting(slog.NewTextHandler(&out, nil), hide)).With("url", "u:hunter2@db"))
	for _, topic := range []string{"a", "b", "a"} {
		warner.Warnf(topic, "%s refused hunter2", topic)
	}
	if got := out.String(); strings.Count(got, "refused ***") != 2 || strings.Contains(got, "hunter2") {
		t.Errorf("got\n%s", got)
	}
}
