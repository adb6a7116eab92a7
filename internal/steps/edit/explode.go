package edit

import (
	"fmt"
	"sync/atomic"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/report"
	"example.com/garnish/internal/step"
)

// Explode replaces an event by one for each element of an array, with that
// element in the array's place. An empty, null or absent array gives none.
type Explode struct {
	*report.Counters
	field *event.Path
	empty *atomic.Int64
}

// NewExplode builds the step. name is what messages call it.
func NewExplode(name string, field *event.Path) Explode {
	counters := report.NewCounters(name)
	return Explode{Counters: counters, field: field, empty: counters.Counter("dropped_empty")}
}

// Apply implements step.Step.
func (x Explode) Apply(_ *step.Tables, events []*event.Event) {
	for _, e := range events {
		array := e.Get(x.field)
		if !event.IsNull(array) && array[0] != '[' {
			e.Fail(fmt.Errorf("%s is %s, not an array", x.field, event.KindOf(array)))
			continue
		}
		first := e
		for element := range event.Elements(array) {
			next := e.Fork()
			if err := e.Set(x.field, element); err != nil {
				e.Fail(err)
			}
			e = next
		}
		if e.Fate = event.Dropped; e == first {
			x.empty.Add(1)
		}
	}
}

// Reshape implements step.Step.
func (x Explode) Reshape(shapes *step.Shapes) error {
	field := x.field.String()
	if array := shapes.Events.Find(field); array != nil {
		shapes.Events.Put(field, array.Element(), shapes.Certain)
	}
	return shapes.Events.Require(field, "the events")
}
