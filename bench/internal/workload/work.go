package workload

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"example.com/garnish/bench/internal/contest"
)

// Every run of Garnish leaves its summary in the turn's folder, and in a first turn its CPU profile.
func summaryFile(t *contest.Turn) string { return filepath.Join(t.Dir, "summary.json") }
func profileFile(t *contest.Turn) string { return filepath.Join(t.Dir, "cpu.pprof") }

// summary is the part of Garnish's that the harness reads.
type summary struct {
	Events  int
	Commits int
}

func readSummary(t *contest.Turn) (summary, error) {
	var s summary
	content, err := os.ReadFile(summaryFile(t))
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(content, &s)
}

// noteCommits is for a probe, which has no table to show its last run's commits in.
func noteCommits(t *contest.Turn) error {
	summary, err := readSummary(t)
	t.Note("%.0f commits", float64(summary.Commits))
	return err
}

// addWork adds the turn's last run of Garnish to its commits and its serial share.
func addWork(t *contest.Turn) error {
	work, err := readWork(t)
	t.AddWork(work)
	return err
}

func readWork(t *contest.Turn) (contest.Work, error) {
	summary, err := readSummary(t)
	work := contest.Work{Known: true, Commits: summary.Commits}
	if err != nil || !t.First {
		return work, err
	}
	content, err := os.ReadFile(profileFile(t))
	if err != nil {
		return work, err
	}
	cpu, err := profile.ParseData(content)
	if err != nil {
		return work, err
	}
	for _, sample := range cpu.Sample {
		work.Samples += sample.Value[0]
		if isSerial(callers(sample)) {
			work.SerialSamples += sample.Value[0]
		}
	}
	return work, nil
}

func callers(sample *profile.Sample) []string {
	var names []string
	for _, location := range sample.Location {
		for _, line := range location.Line {
			names = append(names, line.Function.Name)
		}
	}
	return names
}

// isSerial reports whether a stack is in the part of a task that one core does at a time: the loading of a
// history, and all that its driver does but to fill and prepare jobs.
func isSerial(stack []string) bool {
	const (
		driver  = "example.com/garnish/internal/run/driver.(*Driver)."
		history = "example.com/garnish/internal/run/history."
	)
	return slices.ContainsFunc(stack, func(function string) bool {
		method, inDriver := strings.CutPrefix(function, driver)
		overlaps := strings.HasPrefix(method, "Fill") || strings.HasPrefix(method, "Prepare")
		return inDriver && !overlaps || strings.HasPrefix(function, history)
	})
}
