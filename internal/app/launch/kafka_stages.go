package launch

import (
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/run/kafka"
	"example.com/garnish/internal/task/operator"
)

// partitioning is what decides which task an event goes to.
type partitioning struct {
	fields    []string
	normalize event.Normalize
}

// cuts returns where the Kafka runner must exchange events between tasks: before
// each keyed step, unless they are still grouped by its key.
func (e *Engine) cuts() (cuts []kafka.Cut) {
	var grouped *partitioning
	for i, link := range e.chain.Links {
		settings := &e.pipeline.Steps[i]
		if keyed, ok := link.Step.(operator.Keyed); ok {
			needed := partitioning{fields: keyed.Partitioning()}
			if settings.Join != nil {
				needed.normalize = e.chain.Env.Table(settings.Join.Table).Normalize
			}
			if grouped != nil && grouped.normalize == needed.normalize && slices.Equal(grouped.fields, needed.fields) {
				cuts[len(cuts)-1].When = nil // this step may want what the first one skips
			} else if cuts = append(cuts, kafka.Cut{Link: i}); !readsTables(settings.When) {
				cuts[len(cuts)-1].When = link.When
			}
			grouped = &needed
		}
		if grouped != nil && slices.ContainsFunc(grouped.fields, func(field string) bool { return mayChange(settings, field) }) {
			grouped = nil
		}
	}
	return cuts
}

func readsTables(expression string) bool {
	tables, err := expr.Check(expression)
	return err != nil || len(tables) > 0
}

// mayChange is false only if it is certain that a step leaves a field as it is.
func mayChange(s *config.Step, field string) bool {
	var written []string
	switch config.Kind(*s) {
	case "filter", "route", "copy":
	case "window":
		return !slices.Contains(s.Window.Key, field)
	case "remove":
		written = s.Remove
	case "explode":
		written = []string{s.Explode}
	case "set":
		for _, assignment := range s.Set {
			written = append(written, assignment.Field)
		}
	case "features":
		written = []string{s.Features.Into}
		if s.Features.Into == "." {
			for _, compute := range s.Features.Compute {
				written = append(written, compute.Name)
			}
		}
	case "join":
		written = []string{"_miss", s.Join.Each, s.Join.Into}
		if s.Join.Into == "." && s.Join.Fields == nil {
			return true
		}
		for _, merged := range s.Join.Fields {
			if s.Join.Into == "." {
				written = append(written, merged.Name)
			}
		}
	default:
		return true
	}
	return slices.ContainsFunc(written, func(path string) bool {
		return strings.HasPrefix(field+".", path+".") || strings.HasPrefix(path+".", field+".")
	})
}
