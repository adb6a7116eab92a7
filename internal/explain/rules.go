package explain

import (
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/spec"
)

// FiredRules returns the IDs of the rules that a step has just applied to an event.
func FiredRules(*spec.Step, *event.Event) []string { return nil }
