package local

import (
	"slices"
	"strings"
	"sync/atomic"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// skip is an event that the user wants left out. A place can come round again,
// as when a followed file is rotated, so a skip is spent with the commit that passes it.
type skip struct {
	*task.Skip

	// The reader sets these, job last, when it meets the event.
	partition int
	after     source.Position
	job       atomic.Pointer[task.Job]
	passed    bool // the reader's own
}

// planSkips follows the opening of the inputs. The task drops what the chain
// names whenever it comes, parked events too, so the chain loses the places that
// are spent, and those that a followed file has yet to reach.
func (r *Runner) planSkips() {
	var spent []string
	var lasting []*task.Skip
	for _, asked := range r.Chain.Skips {
		place := asked.Place
		topic, _, isPartition := strings.Cut(place.Origin, "[")
		if isPartition && slices.ContainsFunc(r.subscriptions, func(s *subscription) bool { return s.Topics.Has(topic) }) {
			lasting = append(lasting, asked) // an offset names the same event for good, in a replay too
			continue
		}
		if slices.Contains(r.saved.Skipped, place.String()) {
			spent = append(spent, place.String())
			continue
		}
		r.skips = append(r.skips, &skip{Skip: asked})
		if !slices.ContainsFunc(r.inputs, func(in *input) bool { return in.mayRepeat(place) }) {
			lasting = append(lasting, asked)
		}
	}
	r.saved.Skipped, r.Chain.Skips = spent, lasting
}

func (in *input) mayRepeat(place event.Place) bool {
	_, grows := in.reader.(source.Log)
	passed := in.Position.Origin == place.Origin && in.Position.Line >= place.Line
	return grows && in.Topics == nil && !passed
}

// applySkips turns the records that are to be skipped into ones that only move the position.
func (r *Runner) applySkips(job *task.Job) {
	for _, s := range r.skips {
		for n, run := range job.Runs {
			if s.passed || s.Place.Origin != run.Start.Origin {
				continue
			}
			job.Chunk.Decode()
			records := job.Chunk.Records[run.First:]
			if n+1 < len(job.Runs) {
				records = records[:job.Runs[n+1].First-run.First]
			}
			if i := slices.IndexFunc(records, func(record source.Record) bool { return record.Line == s.Place.Line }); i >= 0 {
				records[i].Tombstone, records[i].Err = true, nil
				s.passed, s.partition, s.after = true, run.Partition, run.Start
				s.after.Offset = records[i].End
				s.Met.Store(true)
				s.job.Store(job)
				r.Log.Info("skipping the event at " + s.Place.String())
			}
		}
	}
}

// spendSkips notes the skips of a job that the task has now passed.
func (r *Runner) spendSkips(job *task.Job) {
	for _, s := range r.skips {
		if s.job.Load() != job {
			continue
		}
		if at := r.driver.Task().Positions()[s.partition]; at.Origin == s.after.Origin && at.Mark == s.after.Mark && at.Offset >= s.after.Offset {
			r.saved.Skipped = append(r.saved.Skipped, s.Place.String())
			s.job.Store(nil)
		}
	}
}
