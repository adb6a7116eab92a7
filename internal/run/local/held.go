package local

import (
	"context"
	"fmt"
	"slices"
)

// holdsSinks reports a run that cannot be resumed, but can be repeated. Like its
// files, its sinks get its events only if it succeeds.
func (r *Runner) holdsSinks() bool {
	isUnrepeatable := func(in *input) bool { return !in.isRepeatable() }
	return !r.Durable && !r.Live && !slices.ContainsFunc(r.inputs, isUnrepeatable)
}

func (r *Runner) releaseSinks() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.observeCounts()
	return r.driver.ReleaseSinks(r.writing)
}

// discardHeld only warns of a failure, as nobody sees what is left.
func (r *Runner) discardHeld() {
	ctx, cancel := context.WithTimeout(r.writing, lastCommitGrace)
	defer cancel()
	outputs, err := r.driver.DiscardHeld(ctx)
	for _, name := range outputs {
		r.Log.Warn(fmt.Sprintf("the run did not finish, so nothing was committed to output %s", name))
	}
	if err != nil {
		r.Log.Warn("what was prepared and not committed may be left behind", "cause", err)
	}
}
