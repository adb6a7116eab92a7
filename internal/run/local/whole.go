package local

import (
	"context"
	"fmt"

	"example.com/garnish/internal/base/wait"
)

// WholeFiles is a destination that writes files. As with any file, what becomes of those that are
// there depends on how the run begins, and a run that has no events leaves something too.
type WholeFiles interface {
	// Begin writes nothing. first says that there is no earlier state to go on from.
	Begin(ctx context.Context, first, durable bool) error
	// Finish follows the last shipment of a finite run that has succeeded.
	Finish(ctx context.Context) error
}

func (r *Runner) beginWholeFiles(ctx context.Context) error {
	first := len(r.saved.Sources) == 0 && !r.saved.Restored
	return r.eachWholeFiles(ctx, func(files WholeFiles) error { return files.Begin(ctx, first, r.Durable) })
}

func (r *Runner) finishWholeFiles() error {
	return r.eachWholeFiles(r.writing, func(files WholeFiles) error { return files.Finish(r.writing) })
}

func (r *Runner) eachWholeFiles(ctx context.Context, do func(WholeFiles) error) error {
	for _, o := range r.Outputs {
		files, ok := o.Destination.(WholeFiles)
		if !ok {
			continue
		}
		title := "output " + o.Name
		if err := wait.Retry(ctx, r.Log, title, func() error { return do(files) }); err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
	}
	return nil
}
