package report_test

import (
	"strings"
	"testing"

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
