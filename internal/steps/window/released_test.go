package window_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/garnish"
)

// With no lateness, the rest of the events revise windows that the release had begun,
// and the last step takes retractions into a window that has events from before its log.
func TestWindowsOfTheFirstReleaseGoOn(t *testing.T) {
	read := func(name string) string { return string(must(os.ReadFile("testdata/released/" + name))) }
	run := func(lateness, from string) (results, totals []string) {
		const closer = `{"kind":-1,"ts":1700010000}` // in no window
		f := newFolder(t)
		f.write("events.jsonl", read("events.jsonl")+closer+"\n")
		f.mustRun(strings.Replace(read("pipeline.yaml"), "20s", lateness, 1), garnish.Options{From: from, UntilEnd: true})
		return slices.DeleteFunc(f.lines("results.jsonl"), func(line string) bool { return line == closer }), f.lines("totals.jsonl")
	}
	wantResults, wantTotals := run("20s", "")
	results, totals := run("0s", "testdata/released/savepoint")
	if !strings.Contains(strings.Join(results, ""), "_revision") {
		t.Error("nothing was revised")
	}
	sameLines(t, lastRevisions(t, append(linesOf(read("results.jsonl")), results...)), wantResults)
	sameLines(t, lastRevisions(t, totals), lastRevisions(t, wantTotals))
}
