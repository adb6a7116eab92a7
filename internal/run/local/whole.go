package local

import (
	"context"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/connect/file"
)

// WholeFiles is a destination that writes files. As with any file, what becomes of those that are
// there depends on how the run begins, and a run that has no events leaves something too.
type WholeFiles interface {
	// Begin comes before the first commit, and adds or removes no event.
	Begin(ctx context.Context, start file.Start) error
	// Finish follows the last shipment of a finite run that has succeeded.
	Finish(ctx context.Context) error
}

func (r *Runner) beginWholeFiles(ctx context.Context) error {
	return r.eachWholeFiles(ctx, func(name string, files WholeFiles) error {
		return files.Begin(ctx, file.Start{
			Fresh:     !r.Resumed() || slices.Contains(r.Reset, name),
			FromStart: len(r.saved.Sources) == 0 && !r.saved.Restored,
			Durable:   r.Durable,
			Restored:  r.saved.Restored,
		})
	})
}

func (r *Runner) finishWholeFiles() error {
	return r.eachWholeFiles(r.writing, func(_ string, files WholeFiles) error { return files.Finish(r.writing) })
}

func (r *Runner) eachWholeFiles(ctx context.Context, do func(name string, files WholeFiles) error) error {
	for _, o := range r.Outputs {
		files, ok := o.Destination.(WholeFiles)
		if !ok {
			continue
		}
		title := "output " + o.Name
		if err := wait.Retry(ctx, r.Log, title, func() error { return do(o.Name, files) }); err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
	}
	return nil
}
