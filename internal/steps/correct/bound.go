package correct

import (
	"encoding/json"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// bound is a branch in which a result that leaves the section can reach only one
// output, and there the row that it names already. See task.BoundField.
type bound struct {
	branch string
	output *output
	mark   string // the output's name, in JSON
	// filtered says that a result may not get there. A bound revision that does not deletes its row, though
	// that may never have been written. So it is bound only if it may go to another task than its retraction.
	filtered bool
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
		filters := func(step config.Step) bool { return step.Filter != "" }
		diverts := func(step config.Step) bool {
			changes := func(field string) bool { return !keeps(&step, field) }
			passesAll := step.Features != nil || step.Set != nil || step.Remove != nil || config.IsExit(&step)
			isFit := passesAll || to.keyed && filters(step)
			return !isFit || slices.ContainsFunc(fields, changes)
		}
		if steps := s.stepsBeyond(branch); !slices.ContainsFunc(steps, diverts) {
			mark, _ := json.Marshal(string(to.name)) // any text can be
			bounds = append(bounds, bound{branch: branch, output: to, mark: string(mark), filtered: slices.ContainsFunc(steps, filters)})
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
		var rows, keys [2]string
		for i, made := range [...]*result{old, next} {
			e := k.scratch.Add()
			if err := k.restorer.Restore(e, made.event); err != nil {
				return nil, err
			}
			rows[i] = string(b.output.appendRow(nil, e))
			keys[i] = k.keysIn(b.branch, e)
		}
		if rows[0] == rows[1] && (!b.filtered || keys[0] != keys[1]) {
			bounds = append(bounds, b)
		}
	}
	return bounds, nil
}

// keysIn returns what decides the tasks that an event goes to in a branch.
func (s *Step) keysIn(branch string, e *event.Event) string {
	var keys []byte
	for _, link := range s.chain.Links[1:] {
		if keyed, ok := link.Step.(operator.Keyed); ok && link.Branch == branch && !link.Corrected {
			key, _ := keyed.AppendKey(nil, e)
			keys = event.AppendSized(keys, key)
		}
	}
	return string(keys)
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
