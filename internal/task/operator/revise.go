package operator

// Reviser is a step that may revise its results.
type Reviser struct {
	// Retracts says that a later step counts the results. A revision or a deletion
	// must then follow an event.Retraction of the result that it replaces. It is
	// settled once all steps have been built.
	Retracts bool
}

// NewReviser is called while such a step is being built.
func (env *Env) NewReviser() *Reviser {
	r := new(Reviser)
	env.revisers = append(env.revisers, r)
	return r
}

// AskForRetractions is called while a step that counts events is being built, before
// its own NewReviser. It reports whether an earlier step may send it any.
func (env *Env) AskForRetractions() bool {
	for _, r := range env.revisers {
		r.Retracts = true
	}
	return len(env.revisers) > 0
}
