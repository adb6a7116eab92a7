package launch

import (
	"context"
	"slices"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
)

// afterDrain returns the stop that lookups heed. What has been read from a pipe
// must still come out, so for such a run it comes only once events no longer move.
func (e *Engine) afterDrain(stop context.Context) (ctx context.Context, release func()) {
	isPipe := func(in config.Input) bool { return in.File != "" && e.openFile(in.Source, false).IsPipe() }
	if !slices.ContainsFunc(e.pipeline.Inputs, isPipe) {
		return stop, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() {
		defer cancel()
		for {
			before := e.Progress().Events
			if !wait.For(ctx, stopGrace) || e.Progress().Events == before {
				return
			}
		}
	})
	return ctx, func() { forget(); cancel() }
}
