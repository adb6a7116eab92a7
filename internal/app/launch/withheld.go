package launch

import (
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// noteWithheld decides what the report of a bad event loses of its record, so that a
// failure leaks no header: whatever a step removes, and the headers that the event
// has failed too early to have overwritten.
func (e *Engine) noteWithheld() {
	for _, step := range e.pipeline.Steps {
		e.chain.Removed = append(e.chain.Removed, e.recordPaths(step.Remove)...)
	}
	var later []*event.Path
	for i, step := range slices.Backward(e.pipeline.Steps) {
		later = slices.Concat(later, e.recordPaths(headersSetBy(step.Set)))
		e.chain.Links[i].Unmasked = later
	}
	for _, input := range e.pipeline.Inputs {
		later = slices.Concat(later, e.recordPaths(headersSetBy(input.Set)))
	}
	e.chain.Unmasked = later
}

// recordPaths returns the paths of those fields that are parts of a record.
func (e *Engine) recordPaths(fields []string) []*event.Path {
	return slices.DeleteFunc(e.chain.Env.Paths(fields), func(p *event.Path) bool { return !p.EditsRecord() })
}

func headersSetBy(set []config.Assignment) (fields []string) {
	for _, a := range set {
		if strings.HasPrefix(a.Field, event.HeadersName) {
			fields = append(fields, a.Field)
		}
	}
	return fields
}
