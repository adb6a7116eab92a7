package plan

import (
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// noteWithheld decides what the report of a bad event loses of its record, so that a
// failure leaks no header: whatever a step removes, and the headers that the event
// has failed too early to have overwritten.
func (p *Plan) noteWithheld() {
	for _, step := range p.Pipeline.Steps {
		p.Chain.Removed = append(p.Chain.Removed, p.recordPaths(step.Remove)...)
	}
	var later []*event.Path
	for i, step := range slices.Backward(p.Pipeline.Steps) {
		later = slices.Concat(later, p.recordPaths(headersSetBy(step.Set)))
		p.Chain.Links[i].Unmasked = later
	}
	for _, input := range p.Pipeline.Inputs {
		later = slices.Concat(later, p.recordPaths(headersSetBy(input.Set)))
	}
	p.Chain.Unmasked = later
}

// recordPaths returns the paths of those fields that are parts of a record.
func (p *Plan) recordPaths(fields []string) []*event.Path {
	return slices.DeleteFunc(p.Chain.Env.Paths(fields), func(path *event.Path) bool { return !path.EditsRecord() })
}

func headersSetBy(set []config.Assignment) (fields []string) {
	for _, a := range set {
		if strings.HasPrefix(a.Field, event.HeadersName) {
			fields = append(fields, a.Field)
		}
	}
	return fields
}
