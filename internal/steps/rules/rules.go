// Package rules is the step that applies the rules in a table.
package rules

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Rules, *step.Env) (step.Step, error) {
	return nil, errors.New("rules is not supported by this version")
}
