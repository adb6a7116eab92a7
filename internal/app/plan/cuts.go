package plan

import (
	"cmp"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/task/operator"
)

// partitioning is what decides which task an event goes to.
type partitioning struct {
	fields    []string
	normalize event.Normalize
}

// Cuts returns where events must be exchanged between tasks: before each keyed
// step, unless they are still grouped by its key and none has to reach every task.
func (p *Plan) Cuts() (cuts []exchange.Cut) {
	var grouped *partitioning
	for i, link := range p.Chain.Links {
		settings := &p.Pipeline.Steps[i]
		needed := p.partitioningOf(i)
		_, isSleeper := link.Step.(operator.Sleeper) // which learns from its stage whether it has missed events
		if isSleeper || i > 0 && link.Branch != p.Chain.Links[i-1].Branch {
			grouped = nil
		}
		switch {
		case needed == nil:
		case needed.equals(grouped) && operator.BroadcasterOf(link.Step) == nil:
			cuts[len(cuts)-1].When = nil // this step may want what the first one skips
		case readsTables(settings.When):
			cuts = append(cuts, exchange.Cut{Link: i})
		default:
			cuts = append(cuts, exchange.Cut{Link: i, When: link.When})
		}
		grouped = cmp.Or(needed, grouped)
		if grouped != nil && !grouped.survives(settings) {
			grouped = nil
		}
	}
	return cuts
}

// partitioningOf returns nil for a step that any task can run on any event.
func (p *Plan) partitioningOf(link int) *partitioning {
	keyed, ok := p.Chain.Links[link].Step.(operator.Keyed)
	if !ok {
		return nil
	}
	needed := &partitioning{fields: keyed.Partitioning()}
	if join := p.Pipeline.Steps[link].Join; join != nil {
		needed.normalize = p.Chain.Env.Table(join.Table).Normalize
	}
	return needed
}

func (p *partitioning) equals(other *partitioning) bool {
	return other != nil && p.normalize == other.normalize && slices.Equal(p.fields, other.fields)
}

// survives reports that a step is certain to leave every field of the key as it is.
func (p *partitioning) survives(s *config.Step) bool {
	keeps := kindOf(s).keeps
	return !slices.ContainsFunc(p.fields, func(field string) bool { return !keeps(s, field) })
}

func readsTables(expression string) bool {
	tables, err := expr.Check(expression)
	return err != nil || len(tables) > 0
}

func setKeeps(s *config.Step, field string) bool {
	return !slices.ContainsFunc(s.Set, func(a config.Assignment) bool { return a.Field == config.WholeEvent || overlaps(field, a.Field) })
}

func featuresKeep(s *config.Step, field string) bool {
	written := []string{s.Features.Into}
	if s.Features.Into == "." {
		for _, compute := range s.Features.Compute {
			written = append(written, compute.Name)
		}
	}
	return !overlaps(field, written...)
}

func joinKeeps(s *config.Step, field string) bool {
	written := []string{"_miss", s.Join.Each, s.Join.Into}
	if s.Join.Into == "." {
		if s.Join.Fields == nil {
			return false
		}
		for _, merged := range s.Join.Fields {
			written = append(written, merged.Name)
		}
	}
	return !overlaps(field, written...)
}

// overlaps reports whether a field is one of some paths, is within one, or holds one.
func overlaps(field string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return strings.HasPrefix(field+".", path+".") || strings.HasPrefix(path+".", field+".")
	})
}
