package launch

import (
	"context"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/disorder"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/task/operator"
)

// surveyInputs returns an operator.Env.Finite. Only features and rules that remember need it,
// and only files can be read ahead. Inputs are merged by time, which adds no disorder to their own.
func (j *Job) surveyInputs(ctx context.Context, runner *local.Runner) *operator.Finite {
	p := j.plan.Pipeline
	hasFeatures := slices.ContainsFunc(p.Steps, func(s config.Step) bool { return s.Features != nil }) || j.plan.RulesRemember()
	if config.Live(p) || j.trial || !hasFeatures {
		return nil
	}
	finite := &operator.Finite{Newest: event.NoTime}
	for _, in := range p.Inputs {
		all, each := j.newOpener().Files(ctx, in.Source)
		if len(each) == 0 || finite.Disorder == disorder.Unknown {
			return &operator.Finite{Disorder: disorder.Unknown}
		}
		input := disorder.Input{Settings: in.Source, Source: all, From: runner.StartOf(in.Name)}
		own, newest := disorder.Measure(ctx, input, j.options.Workers, j.options.ChunkBytes)
		finite.Disorder = max(finite.Disorder, own)
		finite.Newest = max(finite.Newest, newest)
	}
	return finite
}
