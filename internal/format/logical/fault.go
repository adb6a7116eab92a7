package logical

import (
	"errors"
	"fmt"
	"strings"
)

// The bounds on a record, which a few bytes could otherwise inflate without end.
const (
	MaxDepth = 200
	MaxBytes = 64 << 20
)

// The errors of a record that passes them.
var (
	ErrTooDeep  = fmt.Errorf("values are nested more than %d deep", MaxDepth)
	ErrTooLarge = fmt.Errorf("the record is larger than %d MiB as JSON", MaxBytes>>20)
)

// Mismatch is the error of a JSON value that is not what a schema wants.
func Mismatch(value []byte, want string) error {
	return fmt.Errorf("the schema wants %s, not %.40s", want, value)
}

// Unknown is the error of a field that has a value and is not in the schema.
func Unknown(name string) error {
	if name == "_miss" {
		return In(name, errors.New("the schema has no such field; add it there, or set reasons: false"))
	}
	return In(name, errors.New("the schema has no such field; add it there, or take it out with a remove step"))
}

// ErrMissing is the error of a field that an event must have.
var ErrMissing = errors.New("the event has no value for it, and the schema has no default")

type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return "field " + e.path + ": " + e.err.Error() }
func (e *fieldError) Unwrap() error { return e.err }

// In says that err arose in a field or an element. Nested calls build a dotted
// path, of which a very long one keeps its end.
func In(name string, err error) error {
	const longest = 200
	inner, nested := errors.AsType[*fieldError](err)
	switch {
	case !nested:
		return &fieldError{path: fmt.Sprintf("%.*s", longest, name), err: err}
	case len(inner.path)+len(name) < longest:
		return &fieldError{path: name + "." + inner.path, err: inner.err}
	}
	return &fieldError{path: "…" + strings.TrimPrefix(inner.path, "…"), err: inner.err}
}
