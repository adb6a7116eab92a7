// Package pair is the step that joins the events of two inputs.
package pair

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Pair, *step.Env) (step.Step, error) {
	return nil, errors.New("pair is not supported by this version")
}
