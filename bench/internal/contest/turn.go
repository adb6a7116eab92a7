package contest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/process"
)

// Turn is one run of one contestant.
type Turn struct {
	Dir      string   // holds only an empty OutputDir at first
	Previous []string // for a floor, the output files of the turn before

	events int
	usage  process.Usage
	steady float64 // events a second, or 0 if the output grew too fast to tell
	notes  []note
}

type note struct {
	format string
	value  float64
}

// OutputDir is where the contestant writes its output, in any number of files.
func (t *Turn) OutputDir() string { return filepath.Join(t.Dir, "out") }

// OutputFile is for a contestant that writes one file.
func (t *Turn) OutputFile() string { return filepath.Join(t.OutputDir(), "enriched.jsonl") }

// Note adds a figure to the report, where its median over the turns fills the format.
func (t *Turn) Note(format string, value float64) { t.notes = append(t.notes, note{format, value}) }

// Time runs the command and adds what it used to the turn's figures. The steady rate is that of the
// last command.
func (t *Turn) Time(cmd *exec.Cmd) error {
	stop, growth := make(chan struct{}), make(chan []sample)
	go func() { growth <- watch(t.OutputDir(), stop) }()
	usage, err := process.Measure(cmd)
	close(stop)
	t.usage, t.steady = t.usage.Then(usage), steadyShare(<-growth)*float64(t.events)
	return err
}

// Wall is the time that the commands have taken so far.
func (t *Turn) Wall() time.Duration { return t.usage.Wall }

// ExpectLines fails unless the output has that many lines.
func (t *Turn) ExpectLines(want int) error {
	files, err := filesIn(t.OutputDir())
	if err != nil {
		return err
	}
	lines, err := checksum.Lines(files)
	if err == nil && lines != want {
		return wrongLength(lines, want)
	}
	return err
}

func wrongLength(lines, want int) error {
	return fmt.Errorf("its output has %d lines instead of %d", lines, want)
}

func filesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		files = append(files, filepath.Join(dir, entry.Name()))
	}
	return files, err
}

type sample struct {
	at    time.Time
	bytes int64
}

// watch samples the size of the directory's files, the last time when it is stopped.
func watch(dir string, stop <-chan struct{}) []sample {
	ticker := time.NewTicker(25 * time.Millisecond)
	defer ticker.Stop()
	var samples []sample
	for {
		select {
		case <-ticker.C:
			samples = append(samples, sample{time.Now(), sizeOf(dir)})
		case <-stop:
			return append(samples, sample{time.Now(), sizeOf(dir)})
		}
	}
}

// sizeOf skips what it cannot read: an engine may be renaming it, and a later check reads it all.
func sizeOf(dir string) int64 {
	var size int64
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// steadyShare returns the share of the output written per second between 10% and 90% of its size.
func steadyShare(samples []sample) float64 {
	total := samples[len(samples)-1].bytes
	reaching := func(size int64) sample {
		return samples[slices.IndexFunc(samples, func(s sample) bool { return s.bytes >= size })]
	}
	from, to := reaching(total/10), reaching(total-total/10)
	if from.bytes == to.bytes {
		return 0
	}
	return float64(to.bytes-from.bytes) / float64(total) / to.at.Sub(from.at).Seconds()
}
