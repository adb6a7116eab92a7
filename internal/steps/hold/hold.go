// Package hold is the step that parks a key's events while a table has a row for it.
package hold

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Hold, *step.Env) (step.Step, error) {
	return nil, errors.New("hold is not supported by this version")
}
