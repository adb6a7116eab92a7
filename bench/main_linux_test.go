package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/engine"
	"example.com/garnish/bench/internal/workload"
)

// Garnish's side of the workloads that need no broker runs on a few events, and says how often it committed.
func TestKeyedWorkloadsRun(t *testing.T) {
	const scale = 0.0002
	engines, err := engine.NewSet(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	commits := regexp.MustCompile(`\| [1-9]\d* \| [^|]+ \|\n`)
	for _, name := range []string{"w3", "windows", "w7-dedupe", "w7-sessions", "w7-sliding", "w11", "growth"} {
		t.Run(name, func(t *testing.T) {
			chosen := workload.All[name]
			setup := workload.Setup{Data: chosen.Data.Scaled(scale), DataDir: filepath.Join(t.TempDir(), "data"), Engines: engines, MemoryScale: 1}
			setup.Data.Form = dataset.Rough
			if err := setup.Data.Ensure(setup.DataDir); err != nil {
				t.Fatal(err)
			}
			c := newContest(choice{Workload: chosen, scale: scale}, setup)
			c.Contestants, _ = chosen.Entries(t.Context(), setup)
			c.Contestants = slices.DeleteFunc(c.Contestants, func(c contest.Contestant) bool {
				return c.Role == contest.Peer || c.Name == "garnish-restart" // so short a run ends before it can be stopped
			})
			var report strings.Builder
			if _, err := c.Run(t.TempDir(), 1, &report); err != nil {
				t.Fatal(err)
			}
			if rows := len(commits.FindAllString(report.String(), -1)); rows != len(c.Contestants) {
				t.Errorf("%d of %d rows have commits:\n%s", rows, len(c.Contestants), &report)
			}
		})
	}
}

func TestAWorkloadMayHaveItsOwnScale(t *testing.T) {
	opts, err := parseOptions([]string{"-runs", "1", "w3", "w7-dedupe@0.25", "-scale", "0.5"})
	if err != nil {
		t.Fatal(err)
	}
	if len(opts.workloads) != 2 || opts.workloads[0].scale != 0.5 || opts.workloads[1].scale != 0.25 {
		t.Errorf("got %+v", opts.workloads)
	}
	for _, wrong := range []string{"w0", "w3@", "w3@-1", "w3@NaN"} {
		if _, err := parseOptions([]string{wrong}); err == nil {
			t.Errorf("%s was accepted", wrong)
		}
	}
}
