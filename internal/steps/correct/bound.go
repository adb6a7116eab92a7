package correct

import (
	"encoding/json"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// bound is a branch in which a result that leaves the section is certain to reach one
// output, and there the row that it names already. See task.BoundField.
type bound struct {
	branch string
	output *output
	mark   string // the output's name, in JSON
}

func (s *Step) findBounds(keeps func(*config.Step, string) bool) (bounds []bound) {
	for _, branch := range s.onward {
		number := s.endOf(branch)
		if number < 0 {
			continue
		}
		to := &s.outputs[number]
		fields := to.fieldNames
		if to.passesKeys {
			fields = []string{event.KeyName}
		}
		diverts := func(step config.Step) bool {
			changes := func(field string) bool { return !keeps(&step, field) }
			passesAll := step.Features != nil || step.Set != nil || step.Remove != nil || config.IsExit(&step)
			return !passesAll || slices.ContainsFunc(fields, changes)
		}
		if !slices.ContainsFunc(s.stepsBeyond(branch), diverts) {
			mark, _ := json.Marshal(string(to.name)) // any text can be
			bounds = append(bounds, bound{branch: branch, output: to, mark: string(mark)})
		}
	}
	return bounds
}

// endOf returns the output that a branch ends in, or -1 if that has further steps.
func (s *Step) endOf(branch string) int {
	if branch != "" {
		return s.env.Output(branch)
	}
	return slices.IndexFunc(s.env.Pipeline.Outputs, func(o config.Output) bool { return o.Default && len(o.Steps) == 0 })
}

// stepsBeyond returns those of a branch that are not in the section.
func (s *Step) stepsBeyond(branch string) (steps []config.Step) {
	for i, link := range s.chain.Links {
		if i > 0 && link.Branch == branch && !link.Corrected {
			steps = append(steps, s.env.Pipeline.Steps[i])
		}
	}
	return steps
}

// boundBranches returns those in which old and next have one result each, and for the same row. A task
// that runs all the steps needs none, since it sees for itself whether a revision follows its retraction.
func (k *keeper) boundBranches() (bounds []bound, err error) {
	if k.ctx.Groups == (state.GroupRange{}) || k.explodes {
		return nil, nil
	}
	for _, b := range k.bounds {
		old, next := k.old.onlyIn(b.branch), k.next.onlyIn(b.branch)
		if old == nil || next == nil {
			continue
		}
		var rows [2]string
		for i, made := range [...]*result{old, next} {
			e := k.scratch.Add()
			if err := k.restorer.Restore(e, made.event); err != nil {
				return nil, err
			}
			rows[i] = string(b.output.appendRow(nil, e))
		}
		if rows[0] == rows[1] {
			bounds = append(bounds, b)
		}
	}
	return bounds, nil
}

// onlyIn returns the result that goes on in a branch, or nil unless there is just one.
func (r *record) onlyIn(branch string) (only *result) {
	for i := range r.results {
		if made := &r.results[i]; made.fate == onward && string(made.place) == branch {
			if only != nil {
				return nil
			}
			only = made
		}
	}
	return only
}

func (m *emitter) markBound(e *event.Event) {
	for _, b := range m.bound {
		if b.branch == e.Branch {
			setHidden(e, task.BoundField, b.mark)
		}
	}
}
