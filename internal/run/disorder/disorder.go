// Package disorder reads a finite input ahead of its run, to learn how far its times
// are out of order. Steps then know for how long an event must wait for earlier ones.
package disorder

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/base/flow"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
)

// Unknown is the disorder of an input whose events may come in any order.
const Unknown = config.NeverLate

// maxMeasured is the disorder at which reading on is not worth its cost.
const maxMeasured = 24 * time.Hour

var errTooGreat = errors.New("the disorder is too great to measure")

// Input is a source that can be read twice.
type Input struct {
	Settings config.Source
	Source   source.Source
	From     source.Position
}

// extent sums up the times of a run of records.
type extent struct {
	earliest, latest event.Time
	disorder         time.Duration
}

var empty = extent{earliest: event.MaxTime, latest: event.NoTime}

// extend takes in the records that follow.
func (x *extent) extend(next extent) {
	x.disorder = max(x.disorder, next.disorder)
	if next.earliest < x.latest.Add(-maxMeasured) {
		x.disorder = Unknown
	} else if next.earliest < x.latest {
		x.disorder = max(x.disorder, time.Duration(x.latest-next.earliest))
	}
	x.earliest = min(x.earliest, next.earliest)
	x.latest = max(x.latest, next.latest)
}

type job struct {
	chunk source.Chunk
	batch *event.Batch
	times extent
}

// Measure returns the most that a record's time is behind that of one before it, or
// Unknown, and the newest time. It reports no fault: the run will meet that too.
func Measure(ctx context.Context, in Input, workers, chunkBytes int) (disorder time.Duration, newest event.Time) {
	if !hasPlainTimes(&in.Settings) {
		return Unknown, event.NoTime
	}
	// Records that where would drop can only add to the result.
	in.Settings.Where = ""
	in.Settings.Set = nil
	layout := config.SourceLayout(&in.Settings)
	stamper, err := intake.New("", &in.Settings, layout)
	if err != nil {
		return Unknown, event.NoTime
	}
	reader, err := in.Source.Open(ctx, in.From)
	if err != nil {
		return Unknown, event.NoTime
	}
	defer reader.Close()

	all := empty
	sequence := stamper.NewSequence(in.From, nil)
	err = flow.Run(ctx, workers, flow.Stages[*job]{
		New: func() *job { return &job{chunk: source.Chunk{Size: chunkBytes}, batch: event.NewBatch(layout)} },
		Read: func(ctx context.Context, j *job) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return sequence.Read(ctx, reader, &j.chunk)
		},
		Work: func(j *job) { j.readTimes(stamper) },
		Finish: func(j *job) error {
			all.extend(j.times)
			if all.disorder == Unknown {
				return errTooGreat
			}
			return nil
		},
	})
	if err != nil {
		return Unknown, event.NoTime
	}
	return all.disorder, all.latest
}

// hasPlainTimes reports whether an event's time is a field of its record, as that is read.
func hasPlainTimes(src *config.Source) bool {
	setsTime := slices.ContainsFunc(src.Set, func(a config.Assignment) bool {
		overlaps := strings.HasPrefix(src.Time+".", a.Field+".") || strings.HasPrefix(a.Field, src.Time+".")
		return overlaps || a.Field == "." || a.Field == "_time"
	})
	return src.Time != "" && src.Changelog == "" && !setsTime
}

// readTimes leaves out the records that have none, since they reach no step.
func (j *job) readTimes(stamper *intake.Intake) {
	j.chunk.Decode()
	j.times = empty
	for i := range j.chunk.Records {
		record := &j.chunk.Records[i]
		j.batch.Reset()
		e := j.batch.Add()
		stamper.Open(e, record)
		if e.Fate == event.Active {
			stamper.Stamp(e, record)
		}
		if e.Fate == event.Active {
			j.times.extend(extent{earliest: e.Time, latest: e.Time})
		}
	}
}
