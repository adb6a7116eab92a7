// Package dedupe is the step that drops repeats of a key.
package dedupe

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Dedupe, *step.Env) (step.Step, error) {
	return nil, errors.New("dedupe is not supported by this version")
}
