package correct

import (
	"slices"

	"example.com/garnish/internal/config"
)

// A Race is a keyed step whose key a revision can change. Where tasks share out the keys, one then
// deletes the old result while another writes the new, and an output gets the two in any order.
type Race struct {
	Step  int
	Field string
}

// FirstRace follows Cover. A bound branch has no race, since it leaves the deletion out, and
// nor has a window, which puts what it is sent in order.
func (s *Step) FirstRace(keeps func(step *config.Step, field string) bool) (race Race, found bool) {
	p := s.env.Pipeline
	for i := 1; i < len(p.Steps); i++ {
		before := config.StepsLeadingTo(p, i)
		branch := s.chain.Links[i].Branch
		isBound := slices.ContainsFunc(s.bounds, func(b bound) bool { return b.branch == branch })
		if isBound || slices.ContainsFunc(before, gathers) || s.endsInGathering(i) {
			continue
		}
		for _, field := range passingKey(&p.Steps[i]) {
			changes := func(step config.Step) bool { return !config.IsKeeper(&step) && !keeps(&step, field) }
			if !slices.Contains(s.Partitioning(), field) && slices.ContainsFunc(before, changes) && slices.ContainsFunc(before, config.ReadsTable) {
				return Race{Step: i, Field: field}, true
			}
		}
	}
	return race, false
}

// passingKey returns the key of a step with state whose results stand for single events.
func passingKey(step *config.Step) []string {
	switch {
	case step.Features != nil:
		return step.Features.Key
	case step.Dedupe != nil:
		return step.Dedupe.Key
	case step.Pair != nil:
		return slices.Concat(step.Pair.Left.Key, step.Pair.Right.Key)
	}
	return nil
}

// gathers reports whether a step replaces all events by results of its own.
func gathers(step config.Step) bool {
	return (step.Window != nil || step.Sequence != nil) && step.When == ""
}

// endsInGathering reports whether such a step follows a link before any way to an output does.
func (s *Step) endsInGathering(link int) bool {
	for i := link + 1; i < len(s.chain.Links); i++ {
		step := s.env.Pipeline.Steps[i]
		switch {
		case s.chain.Links[i].Branch != s.chain.Links[link].Branch:
		case gathers(step):
			return true
		case step.Route != "" || step.Copy != "":
			return false
		}
	}
	return false
}
