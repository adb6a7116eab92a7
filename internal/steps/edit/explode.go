package edit

import (
	"fmt"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/step"
)

// Explode replaces an event by one for each element of an array, with that
// element in the array's place. An empty, null or absent array gives none.
type Explode struct{ Field *event.Path }

// Apply implements step.Step.
func (x Explode) Apply(_ *step.Tables, events []*event.Event) {
	for _, e := range events {
		array := e.Get(x.Field)
		if !event.IsNull(array) && array[0] != '[' {
			e.Fail(fmt.Errorf("%s is %s, not an array", x.Field, event.KindOf(array)))
			continue
		}
		for element := range event.Elements(array) {
			next := e.Fork()
			if err := e.Set(x.Field, element); err != nil {
				e.Fail(err)
			}
			e = next
		}
		e.Fate = event.Dropped
	}
}

// Reshape implements step.Step.
func (x Explode) Reshape(shapes *step.Shapes) error {
	field := x.Field.String()
	if array := shapes.Events.Find(field); array != nil {
		shapes.Events.Put(field, array.Element(), shapes.Certain)
	}
	return shapes.Events.Require(field, "the events")
}
