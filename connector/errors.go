package connector

import "time"

// OutageError wraps a failure that may pass if the call is repeated, such as a
// refused connection. The pipeline pauses and tries again, so nothing is lost.
// Any other error, such as a wrong password, ends the run.
type OutageError struct {
	Err        error
	RetryAfter time.Duration // how long the service asked us to stay away, or 0
}

func (e *OutageError) Error() string {
	if e.Err == nil {
		return "the service is unavailable"
	}
	return e.Err.Error()
}

func (e *OutageError) Unwrap() error { return e.Err }
