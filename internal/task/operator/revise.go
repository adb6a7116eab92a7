package operator

import (
	"slices"

	"example.com/garnish/internal/config"
)

// Reviser is a step that may revise its results.
type Reviser struct {
	// Retracts says that a later step counts the results, or chooses among them. A revision or a deletion
	// must then follow an event.Retraction of the result that it replaces. It is
	// settled once all steps have been built.
	Retracts bool

	branch string
}

// NewReviser is called while such a step is being built.
func (env *Env) NewReviser() *Reviser {
	r := &Reviser{branch: env.Branch}
	env.revisers = append(env.revisers, r)
	return r
}

// AskForRetractions is called while a step that counts events is being built, before
// its own NewReviser. It reports whether an earlier step may send it any.
func (env *Env) AskForRetractions() (maySend bool) {
	for _, r := range env.revisers {
		if config.Feeds(env.Pipeline, r.branch, env.Branch) {
			r.Retracts = true
			maySend = true
		}
	}
	return maySend
}

// MayBeRevised is AskForRetractions for a step that only wants to know.
func (env *Env) MayBeRevised() bool {
	return slices.ContainsFunc(env.revisers, func(r *Reviser) bool { return config.Feeds(env.Pipeline, r.branch, env.Branch) })
}

// AskForDeletions is called while a step is being built that may send a revision
// another way than the result that it replaces.
func (env *Env) AskForDeletions() {
	if env.AskForRetractions() {
		env.Deleted = env.Layout.Path(config.Deleted)
	}
}

// HasLateEvents reports whether the watermark moves by event times while input is
// being read, so that an event can come after a result that it belongs to.
func (env *Env) HasLateEvents() bool {
	p := env.Pipeline
	return slices.ContainsFunc(p.Inputs, func(in config.Input) bool {
		return config.Timed(p, &in) && config.Lateness(p, &in) != config.NeverLate
	})
}

// ResumesAfterEnd reports whether more events can follow the end of input, in another run.
func (env *Env) ResumesAfterEnd() bool {
	endless := func(in config.Input) bool { return in.Follow || config.ReadsTopics(&in.Source) }
	return env.Resumable && !slices.ContainsFunc(env.Pipeline.Inputs, endless)
}
