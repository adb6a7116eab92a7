package contest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/process"
)

// Turn is one run of one contestant.
type Turn struct {
	Dir      string   // holds only an empty OutputDir at first
	Previous []string // for a floor, the output files of the turn before
	First    bool     // the output's values are compared, not only counted; and Garnish is profiled

	events  int
	scale   float64
	work    Work
	sum     *checksum.Sum // of an output that is not in files
	figures map[*Figure]float64
	usage   process.Usage
	steady  float64 // events a second, or 0 if the output grew too fast to tell
	notes   []note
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

// NoteMedian adds a sample of ratios to the report.
func (t *Turn) NoteMedian(name string, ratios Sample) {
	low, high := ratios.Interval()
	t.Note(name+" %.3fx at the median", ratios.Median())
	t.Note("with 95%% confidence above %.3f", low)
	t.Note("below %.3f", high)
}

// Time runs the command and adds what it used to the turn's figures. The steady rate is that of the
// last command.
func (t *Turn) Time(cmd *exec.Cmd) error {
	release, err := process.WarmMemory(t.scale)
	if err != nil {
		return err
	}
	defer release()
	stop := make(chan struct{})
	growth := make(chan []sample)
	go func() { growth <- watch(t.OutputDir(), stop) }()
	usage, err := process.Measure(cmd)
	close(stop)
	t.usage, t.steady = t.usage.Then(usage), steadyShare(<-growth)*float64(t.events)
	return err
}

// TimeDuring runs a command that has no end of its own, and sends it the signal once watch returns.
func (t *Turn) TimeDuring(ctx context.Context, cmd *exec.Cmd, stop os.Signal, watch func(context.Context) error) (process.Usage, error) {
	release, err := process.WarmMemory(t.scale)
	if err != nil {
		return process.Usage{}, err
	}
	defer release()
	usage, err := process.MeasureDuring(ctx, cmd, stop, watch)
	t.usage = t.usage.Then(usage)
	return usage, err
}

// TimeUntil stops a command cleanly once watch returns, and counts the time that this takes.
func (t *Turn) TimeUntil(ctx context.Context, cmd *exec.Cmd, watch func(context.Context) error) error {
	usage, err := t.TimeDuring(ctx, cmd, syscall.SIGTERM, watch)
	t.usage.Wall += usage.Stopping
	return err
}

// Record sets one of the contest's figures.
func (t *Turn) Record(figure *Figure, value float64) { t.figures[figure] = value }

// Deliver stands in for files in OutputDir. Only a first turn needs the sum's hash.
func (t *Turn) Deliver(sum checksum.Sum) { t.sum = &sum }

// Wall is the time that the commands have taken so far.
func (t *Turn) Wall() time.Duration { return t.usage.Wall }

// Usage is what the commands have used so far.
func (t *Turn) Usage() process.Usage { return t.usage }

// ExpectLines fails unless the output has that many lines.
func (t *Turn) ExpectLines(want int) error {
	sum, err := t.output(func(files []string) (checksum.Sum, error) {
		lines, err := checksum.Lines(files)
		return checksum.Sum{Lines: lines}, err
	})
	if err == nil && sum.Lines != want {
		return wrongLength(sum.Lines, want)
	}
	return err
}

func (t *Turn) output(sumFiles func([]string) (checksum.Sum, error)) (checksum.Sum, error) {
	if t.sum != nil {
		return *t.sum, nil
	}
	files, err := filesIn(t.OutputDir())
	if err != nil {
		return checksum.Sum{}, err
	}
	return sumFiles(files)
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
	from := reaching(total / 10)
	to := reaching(total - total/10)
	if from.bytes == to.bytes {
		return 0
	}
	return float64(to.bytes-from.bytes) / float64(total) / to.at.Sub(from.at).Seconds()
}
