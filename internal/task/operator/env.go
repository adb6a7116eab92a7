package operator

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/table/catalog"
)

// Env is what steps are built with. Tables and outputs are numbered as the
// pipeline lists them.
type Env struct {
	Pipeline *config.Pipeline // resolved, so every name in it is known
	Layout   *event.Layout
	Tables   catalog.Catalog
	Warner   *report.Warner
	Notables *report.Notables
	// Branch is the output whose own step is being built, or "".
	Branch string
	// NamedOutputs gathers the outputs that Go steps send events to.
	NamedOutputs []string
	// Deleted is the field _deleted if retractions are to be written out, and otherwise nil.
	Deleted *event.Path
	// Finite is nil unless the inputs are read to their end in one go. It is set
	// after the steps are built, and before they are opened.
	Finite *Finite
	// Resumable says that the run was given state to go on from, or a folder to leave its own in.
	Resumable bool
	// Services is for steps that ask one. A run replaces it before it opens them.
	Services Services

	lateLimits []time.Duration // by input
	revisers   []*Reviser      // of the steps built so far
}

// Services says how a step waits for a service.
type Services struct {
	Context context.Context //nolint:containedctx // It is the run's lifetime.
	Retry   wait.Policy
	Log     *slog.Logger
}

// IsTrial reports that the pipeline is only being tried, so that any outage is to be reported.
func (s Services) IsTrial() bool { return s.Retry == wait.Never }

// Finite is what is known beforehand of the events of a run that is not live.
type Finite struct {
	// Disorder is the most that an event's time is behind that of one read before
	// it, or config.NeverLate if that is not known.
	Disorder time.Duration
	// Newest is the latest of their times. It means nothing if Disorder is not known.
	Newest event.Time
}

// NewEnv returns the environment of a resolved pipeline.
func NewEnv(p *config.Pipeline, warner *report.Warner) *Env {
	layout := &event.Layout{Zones: config.StepZones(p), Records: config.HasRecords(p), Functions: config.Functions(p)}
	env := &Env{Pipeline: p, Layout: layout, Tables: catalog.New(p), Warner: warner, Notables: new(report.Notables)}
	env.Services = Services{Context: context.Background(), Retry: wait.Never}
	for i := range p.Inputs {
		env.lateLimits = append(env.lateLimits, config.LateLimit(p, &p.Inputs[i]))
	}
	return env
}

// NewTables returns room for one view of each table.
func (env *Env) NewTables() *catalog.Tables { return env.Tables.NewTables() }

// Table returns the named table.
func (env *Env) Table(name string) *catalog.TableUse { return env.Tables.Find(name) }

// Output returns the number of the named output, or -1.
func (env *Env) Output(name string) int {
	return slices.IndexFunc(env.Pipeline.Outputs, func(o config.Output) bool { return o.Name == name })
}

// Compile compiles an expression over the events.
func (env *Env) Compile(text string) (*expr.Program, error) { return expr.Compile(text, env.Layout) }

// Paths returns the paths of these fields of the events.
func (env *Env) Paths(fields []string) []*event.Path {
	paths := make([]*event.Path, len(fields))
	for i, field := range fields {
		paths[i] = env.Layout.Path(field)
	}
	return paths
}
