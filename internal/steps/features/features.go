// Package features is the step that adds rolling aggregates of a key's events.
package features

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Features, *step.Env) (step.Step, error) {
	return nil, errors.New("features is not supported by this version")
}
