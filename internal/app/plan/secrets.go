package plan

// redactedError is an error whose text has had its secrets removed.
type redactedError struct {
	text string
	err  error
}

func (e *redactedError) Error() string { return e.text }

func (e *redactedError) Unwrap() error { return e.err }

// Redact removes the pipeline's secrets from a text.
func (p *Plan) Redact(text string) string { return p.redact(text) }

// RedactError returns an error that wraps err and whose text has no secret, or nil for nil.
func (p *Plan) RedactError(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{text: p.redact(err.Error()), err: err}
}
