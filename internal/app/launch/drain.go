package launch

import (
	"context"
	"io"
	"slices"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/task/operator"
)

// stopGrace is how long lookups that are under way may go on after a stop.
const stopGrace = 2 * time.Second

// lookupsUntil returns the context of lookups, which outlasts a stop by stopGrace.
func lookupsUntil(stop context.Context) (lookups context.Context, abandon, release func()) {
	lookups, abandon = context.WithCancel(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() { time.AfterFunc(stopGrace, abandon) })
	return lookups, abandon, func() { forget(); abandon() }
}

// openServices lets the steps ask services until lookups ends.
func (j *Job) openServices(lookups context.Context) {
	j.plan.Chain.Env.Services = operator.Services{Context: lookups, Retry: j.retry, Log: j.plan.Log}
	for _, link := range j.plan.Chain.Links {
		if asker, ok := link.Step.(io.Closer); ok {
			j.closers.Push(asker.Close)
		}
	}
}

// afterDrain returns the stop that lookups obey. What has been read from a pipe
// must still come out, so for such a run it comes only once events no longer move.
func (j *Job) afterDrain(stop context.Context) (ctx context.Context, release func()) {
	isPipe := func(in config.Input) bool { return connectors.IsPipe(j.plan.Pipeline, in.Source) }
	if !slices.ContainsFunc(j.plan.Pipeline.Inputs, isPipe) {
		return stop, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() {
		defer cancel()
		for {
			before := j.Progress().Events
			if !wait.For(ctx, stopGrace) || j.Progress().Events == before {
				return
			}
		}
	})
	return ctx, func() { forget(); cancel() }
}
