// Package process is the step that runs a step that is written in Go.
package process

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Process, *step.Env) (step.Step, error) {
	return nil, errors.New("process is not supported by this version")
}
