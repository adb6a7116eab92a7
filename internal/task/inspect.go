package task

import (
	"iter"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Watermark returns NoTime unless a step uses event time.
func (t *Task) Watermark() event.Time { return t.clock.watermark }

// Partitions returns what the task reads, in the order of Positions.
func (t *Task) Partitions() []Partition { return t.partitions }

// Buffers yields the name and the instance of each step that can keep events back.
func (t *Task) Buffers() iter.Seq2[string, operator.Buffer] {
	return func(yield func(string, operator.Buffer) bool) {
		for _, s := range t.stateful {
			if s.buffer != nil && !yield(t.Links[s.link].Name, s.buffer) {
				return
			}
		}
	}
}

// Describer returns this task's instance of a link's step, if it can show its state.
func (t *Task) Describer(link int) (describer operator.Describer, ok bool) {
	if s := t.byLink[link]; s != nil {
		describer, ok = s.instance.(operator.Describer)
	}
	return describer, ok
}
