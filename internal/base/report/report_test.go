package report_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/garnish/internal/base/report"
)

func TestFrequentKeysSurviveAFloodOfRareOnes(t *testing.T) {
	var keys report.Frequent
	for i := range 50_000 {
		keys.Add(fmt.Append(nil, i))
		if i%100 == 0 {
			keys.Add([]byte("common"))
		}
	}
	if top := keys.Top(1); top[0] != (report.KeyCount{Key: "common", Count: 500}) {
		t.Errorf("got %v", top)
	}
}

func TestTopIsTheStartOfTheWholeRanking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var keys report.Frequent
		counts := map[string]int64{}
		for _, key := range rapid.SliceOf(rapid.StringMatching("[a-d]{0,2}")).Draw(t, "keys") {
			keys.Add([]byte(key))
			counts[key]++
		}
		var want []report.KeyCount
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			want = append(want, report.KeyCount{Key: key, Count: counts[key]})
		}
		slices.SortStableFunc(want, func(a, b report.KeyCount) int { return cmp.Compare(b.Count, a.Count) })
		n := rapid.IntRange(0, 6).Draw(t, "n")
		if got := keys.Top(n); !slices.Equal(got, want[:min(n, len(want))]) {
			t.Fatalf("got %v of %v", got, want)
		}
	})
}

func TestTopCopiesOnlyWhatItReturns(t *testing.T) {
	var keys report.Frequent
	for i := range 4000 {
		keys.Add(fmt.Append(nil, i))
	}
	if allocations := testing.AllocsPerRun(1, func() { keys.Top(10) }); allocations > 20 {
		t.Errorf("made %v allocations", allocations)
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
