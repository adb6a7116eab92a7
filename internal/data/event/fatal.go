package event

// FatalError is a failure that is not the event's fault, such as a table that
// cannot be read. It stops the run at that event, even where on_error is set.
type FatalError struct{ Err error }

func (e *FatalError) Error() string { return e.Err.Error() }
func (e *FatalError) Unwrap() error { return e.Err }
