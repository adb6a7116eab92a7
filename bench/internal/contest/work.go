package contest

import "fmt"

// Work is what an engine tells of its own run.
type Work struct {
	Known   bool
	Commits int
	// Samples are those of a CPU profile, if one was taken.
	Samples, SerialSamples int64
}

// AddWork adds a command's work to the turn's.
func (t *Turn) AddWork(work Work) {
	t.work.Known = t.work.Known || work.Known
	t.work.Commits += work.Commits
	t.work.Samples += work.Samples
	t.work.SerialSamples += work.SerialSamples
}

var workHeadings = []string{"Commits", "Serial share of CPU"}

// workCells has the median of the commits, and the serial share of the first turn.
func workCells(turns []*Turn) []string {
	first := turns[0].work
	cells := []string{unknown, unknown}
	if first.Known {
		cells[0] = fmt.Sprintf("%.0f", median(turns, func(t *Turn) float64 { return float64(t.work.Commits) }))
	}
	if first.Samples > 0 {
		cells[1] = fmt.Sprintf("%.0f%%", 100*float64(first.SerialSamples)/float64(first.Samples))
	}
	return cells
}
