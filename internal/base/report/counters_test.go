package report_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/base/report"
)

func TestCountersShowOnlyWhatHappened(t *testing.T) {
	busy, quiet := report.NewCounters("hourly"), report.NewCounters("daily")
	busy.Counter(report.Late).Add(1200)
	busy.Counter(report.NoKey).Add(1)
	busy.Counter("unused")
	quiet.Counter(report.Late)
	var summary report.Summary
	busy.Report(&summary)
	quiet.Report(&summary)
	if text := report.Text(&summary); !strings.HasSuffix(text, "\n  hourly  1,200 late, 1 no_key\n") {
		t.Errorf("the text is %q", text)
	}
	if _, kept := summary.Steps[1].Counts[report.Late]; !kept {
		t.Error("a count of zero is missing from the figures")
	}
}

func TestLateEventsAreCountedAndLoggedOnceInAWhile(t *testing.T) {
	var log strings.Builder
	counters := report.NewCounters("window")
	late := counters.LateEvents(report.NewWarner(slog.New(slog.NewTextHandler(&log, nil))))
	late.Add(report.Counted, 10*time.Second)
	late.Add(report.Counted, time.Minute)
	late.Add(report.Dropped, 48*time.Hour)
	var summary report.Summary
	counters.Report(&summary)
	step := summary.Steps[0]
	if step.Counts[report.Late] != 3 || step.Late.Outcomes[report.Counted] != 2 || step.Late.MaxSeconds != 48*3600 || step.Late.Within[2] != 1 {
		t.Errorf("got %+v and %+v", step, step.Late)
	}
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	if len(lines) != 2 || !strings.Contains(lines[0], "window: an event is 10s late, and is counted") || !strings.Contains(lines[1], "dropped") {
		t.Errorf("the log has %q", lines)
	}
}
