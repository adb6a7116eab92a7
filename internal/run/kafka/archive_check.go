package kafka

import (
	"context"
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/driver"
)

// Orphans follows Read, and returns what a run of the pipeline would say of the state.
func (a *Archive) Orphans() (problems config.Problems) {
	var named []string
	for _, c := range a.copies {
		for _, space := range c.store.Spaces() {
			kept := func(s *stage) bool { return s.id == c.stage.id && slices.Contains(s.statefulIDs(), space) }
			if !slices.ContainsFunc(a.runner.stages, kept) && !slices.Contains(named, space) {
				named = append(named, space)
				problems = append(problems, a.runner.orphans(space))
			}
		}
	}
	return problems
}

// requireDrained fails if a later stage has an event still to read.
func (a *Archive) requireDrained(ctx context.Context, stages []*stage) error {
	for _, c := range a.copies {
		if !slices.Contains(stages, c.stage) {
			continue
		}
		topic := repartitionTopic(c.stage.prefix)
		unread, err := a.runner.hasEvents(ctx, topic, c.number, c.saved.Inputs[topic].Position)
		if err != nil {
			return err
		}
		if unread {
			return fmt.Errorf("events are on their way to step %s, in topic %s; drain them with garnish run %s --until-end, and try again",
				c.stage.id, topic, config.Path(a.runner.Chain.Env.Pipeline))
		}
	}
	return nil
}

// requireDelivered fails if a task has committed events that a sink may lack.
func (a *Archive) requireDelivered() error {
	for _, c := range a.copies {
		if err := driver.CheckDelivered(c.store); err != nil {
			return err
		}
	}
	return nil
}
