package task

import "example.com/garnish/internal/task/operator"

// Describer returns this task's instance of a link's step, if it can show its state.
func (t *Task) Describer(link int) (describer operator.Describer, ok bool) {
	if s := t.byLink[link]; s != nil {
		describer, ok = s.instance.(operator.Describer)
	}
	return describer, ok
}
