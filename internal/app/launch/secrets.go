package launch

// redactedError is an error whose text has had its secrets removed.
type redactedError struct {
	text string
	err  error
}

func (e *redactedError) Error() string { return e.text }

func (e *redactedError) Unwrap() error { return e.err }

func (e *Engine) hideSecrets(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{text: e.redact(err.Error()), err: err}
}
