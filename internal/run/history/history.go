// Package history reads the sources that steps start from into a task, in the
// same way on every runner.
package history

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"example.com/garnish/internal/base/flow"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// Loader has a pipeline's histories. It is safe for concurrent use.
type Loader struct {
	Sources    map[string]source.Source // by the ID of their step
	Judge      Judge
	Workers    int
	ChunkBytes int
	Retry      wait.Policy
	Log        *slog.Logger
	// Loaded is called whenever a task has come to have all its histories.
	Loaded func()
}

// Load gives a task the histories that it lacks, and waits out their outages. A
// nil owns stands for all keys. The caller's next commit completes the load.
func (l *Loader) Load(ctx context.Context, t *task.Task, tables load.Set, owns func(key []byte) bool, commit func() error) error {
	for _, h := range t.Histories() {
		h.Commit = commit
		if owns != nil {
			h.Owns = owns
		}
		what := "the history of " + h.Link.Name
		if err := l.Retry.Do(ctx, l.Log, what, func() error { return l.read(ctx, t, tables, h) }); err != nil {
			return fmt.Errorf("%w (loading %s)", err, what)
		}
		h.End()
	}
	l.Loaded()
	return nil
}

func (l *Loader) read(ctx context.Context, t *task.Task, tables load.Set, h *task.History) error {
	reader, err := l.Sources[h.Link.ID].Open(ctx, source.Position{})
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := h.Begin(event.TimeOf(time.Now())); err != nil {
		return err
	}
	check := &fieldCheck{link: h.Link, judge: l.Judge, sample: h.Link.History.NewSample(t.Env.Layout, rowsSampled)}
	sequence := h.Link.History.NewSequence(source.Position{}, nil)
	err = flow.Run(ctx, l.Workers, flow.Stages[*task.Job]{
		New: func() *task.Job { return t.NewJob(l.ChunkBytes) },
		Read: func(ctx context.Context, job *task.Job) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			job.Reset()
			tables.Pin(job.Tables)
			return sequence.Read(ctx, reader, &job.Chunk)
		},
		Work: h.Prepare,
		Finish: func(job *task.Job) error {
			if err := check.add(job); err != nil {
				return err
			}
			return h.Add(job)
		},
	})
	if err != nil {
		return err
	}
	return check.end()
}
