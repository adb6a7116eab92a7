package kafka

import (
	"slices"

	"example.com/garnish/internal/spec"
)

// Orphans follows Read, and returns what a run of the pipeline would say of the state.
func (a *Archive) Orphans() (problems spec.Problems) {
	var named []string
	for _, c := range a.copies {
		for _, space := range c.store.Spaces() {
			kept := func(s *stage) bool { return s.id == c.stage.id && slices.Contains(s.statefulIDs(), space) }
			if !slices.ContainsFunc(a.runner.stages, kept) && !slices.Contains(named, space) {
				named, problems = append(named, space), append(problems, a.runner.orphans(space))
			}
		}
	}
	return problems
}
