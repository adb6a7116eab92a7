// Package plan compiles a pipeline's settings into a chain of steps, and answers
// what follows from the settings alone. It opens no source, output or state.
package plan

import (
	"cmp"
	"log/slog"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan/names"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
	"example.com/garnish/step"
)

// Options are what a plan needs beside the pipeline. The zero value is ready for use.
type Options struct {
	// Steps are the Go steps that the pipeline may use.
	Steps []step.Definition
	// Skip has the positions of events to leave out, as errors print them.
	Skip []string
	Log  *slog.Logger
	// Layout is the one to start from, or nil. Rules that were compiled for another
	// plan's tables need a clone of that plan's.
	Layout *event.Layout
	// Resumable is for operator.Env.
	Resumable bool
}

// Plan is a compiled pipeline. Its steps count and warn, so it serves one run.
type Plan struct {
	// Pipeline is the plan's own copy, in which the default output is settled.
	Pipeline *config.Pipeline
	Live     bool
	// Chain has no encoders yet: they depend on the columns, which a run finds.
	Chain *task.Chain
	// Inputs has one partition for each input.
	Inputs []task.Partition
	Skips  []*task.Skip
	Names  *names.Checker
	// Log keeps the pipeline's secrets out of what it is given.
	Log *slog.Logger
	// Outages lists what those who have Log are waiting for.
	Outages *wait.Outages

	options Options
	standby []int // the links that Wake can give a stage
	redact  func(string) string
}

// Compile compiles a resolved pipeline. Its error is config.Problems.
func Compile(pipeline *config.Pipeline, options Options) (*Plan, error) {
	own := *pipeline
	nameColumns(&own)
	p := &Plan{Pipeline: &own, Live: config.Live(pipeline), options: options, redact: config.Redactor(pipeline)}
	p.Outages = new(wait.Outages)
	p.Log = slog.New(p.Outages.Listening(report.Redacting(cmp.Or(options.Log, slog.Default()).Handler(), p.redact)))
	p.joinShards()
	if err := p.compile(); err != nil {
		return nil, err
	}
	p.Names = names.NewChecker(p.Chain, p.Inputs, p.redact)
	return p, nil
}

// CompileLocal is Compile for one process, whatever runner the pipeline names.
func CompileLocal(pipeline *config.Pipeline, options Options) (*Plan, error) {
	own := *pipeline
	own.Runner = "local"
	return Compile(&own, options)
}

// Twin compiles the pipeline again, for use with p's tables. Its steps count apart
// from p's, and their warnings go nowhere.
func (p *Plan) Twin() (*Plan, error) {
	options := p.options
	options.Log = slog.New(slog.DiscardHandler)
	options.Layout = p.Chain.Env.Layout.Clone()
	return CompileLocal(p.Pipeline, options)
}

// OnKafka reports whether the Kafka runner runs the pipeline.
func (p *Plan) OnKafka() bool { return p.Pipeline.Runner == "kafka" }

// Unrepeatable reports whether an input cannot be read twice, as standard input cannot.
func (p *Plan) Unrepeatable() bool {
	return connectors.AnyInput(p.Pipeline, func(t connectors.Traits) bool { return t.Unrepeatable })
}

// Stateful reports whether a step keeps state, whatever the tables hold.
func (p *Plan) Stateful() bool {
	for i, link := range p.Chain.Links {
		if isStateful(link) && p.sleeperAt(i) == nil {
			return true
		}
	}
	return false
}

// StatefulIDs returns the IDs of the steps that keep state.
func (p *Plan) StatefulIDs() (ids []string) {
	for _, link := range p.Chain.Links {
		if isStateful(link) {
			ids = append(ids, link.ID)
		}
	}
	return ids
}

func isStateful(link task.Link) bool {
	_, ok := link.Step.(operator.Stateful)
	return ok
}

// Problemf returns config.Problems with one problem, at the setting with a path.
func (p *Plan) Problemf(path, format string, args ...any) error {
	return config.Problems{config.Problemf(p.Pipeline, path, format, args...)}
}
