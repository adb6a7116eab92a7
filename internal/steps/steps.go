// Package steps lists what must be known of the kinds of step where there is no
// pipeline. The steps themselves are in the folders below.
package steps

import (
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/call"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/hold"
	"example.com/garnish/internal/steps/join"
	"example.com/garnish/internal/steps/process"
	"example.com/garnish/internal/task/operator"
)

// exports has, by the name that a pipeline gives them, the kinds that need one.
var exports = map[string]operator.Export{
	"call":     call.Export,
	"features": features.Export,
	"hold":     hold.Export,
	"join":     join.Export,
	"process":  process.Export,
}

// ExportOf returns the export of a kind of step. Most have the zero value.
func ExportOf(kind string) operator.Export { return exports[kind] }

// KindOf returns the kind of step that a space belongs to, or "" if its content does not tell.
func KindOf(space *state.Space) string {
	for kind, export := range exports {
		if export.Recognizes != nil && export.Recognizes(space) {
			return kind
		}
	}
	return ""
}

// OpenBuffer opens a space to take saved events, which name no kind: the format of
// savepoints has them for joins alone. The step may be nil.
func OpenBuffer(step operator.Stateful, store *state.Store, id string) (operator.SavedBuffer, error) {
	return join.Export.OpenBuffer(step, store, id)
}
