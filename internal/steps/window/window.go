// Package window is the step that replaces events by an aggregate for each window.
package window

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Window, *step.Env) (step.Step, error) {
	return nil, errors.New("window is not supported by this version")
}
