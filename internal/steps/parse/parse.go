// Package parse is the step that takes a text apart with the patterns in a table.
package parse

import (
	"errors"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
)

// New refuses the step, which is not built.
func New(string, *spec.Patterns, *step.Env) (step.Step, error) {
	return nil, errors.New("parse is not supported by this version")
}
