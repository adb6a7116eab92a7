package local

import (
	"context"

	"example.com/garnish/internal/table/load"
)

// Follow keeps the loaded tables of a live run current, also while Sample waits
// for a first event. stop must be called before the tables are closed.
func (r *Runner) Follow(tables load.Set) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := tables.Follow(ctx, r.rouse); err != nil {
			r.tableFault <- err
		}
	}()
	return func() error {
		cancel()
		<-done
		return nil
	}
}

// watchTables returns when ctx ends, or when a table can never be current again.
func (r *Runner) watchTables(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-r.tableFault:
		return err
	}
}
