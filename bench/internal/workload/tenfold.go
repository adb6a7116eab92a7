package workload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/garnish/bench/internal/contest"
)

// tenfold shows how Garnish's time and memory grow with the input, which it is given
// ten times over. The pipeline writes to standard output, and that is discarded.
func (s Setup) tenfold(pipelineOf func(t *contest.Turn, events string) (string, error)) contest.Probe {
	return contest.Probe{Name: "tenfold", OnRequest: true, Run: func(t *contest.Turn) error {
		for i := range 10 {
			if err := os.Symlink(s.events(), filepath.Join(t.Dir, fmt.Sprintf("events-%d.jsonl", i))); err != nil {
				return err
			}
		}
		for _, run := range []struct{ label, events string }{
			{"the events once", "events-0.jsonl"},
			{"ten times", "events-*.jsonl"},
		} {
			pipeline, err := pipelineOf(t, run.events)
			if err != nil {
				return err
			}
			usage, err := s.measureGarnish(t, pipeline, "--state", stateDir(t))
			if err != nil {
				return err
			}
			t.Note(run.label+" in %.2f s", usage.Wall.Seconds())
			t.Note("%.2f CPU s", usage.CPU.Seconds())
			t.Note("peak %.0f MiB", usage.PeakMiB)
			if err := errors.Join(noteCommits(t), os.RemoveAll(stateDir(t))); err != nil {
				return err
			}
		}
		return nil
	}}
}
