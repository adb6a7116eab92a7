package operator

// StageError says that a Sleeper needs state, in a run that has given it no stage of its
// own. It stops the run before any event that needs the state.
type StageError struct{ ID string }

func (e *StageError) Error() string { return "step " + e.ID + " needs a stage of its own" }
