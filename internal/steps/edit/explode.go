package edit

import (
	"fmt"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/catalog"
)

// longArrayBytes is the size from which cutOut pays.
const longArrayBytes = 512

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

// Apply implements operator.Step.
func (x Explode) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		array := e.Get(x.field)
		if !event.IsNull(array) && array[0] != '[' {
			e.Fail(fmt.Errorf("%s is %s, not an array", x.field, event.KindOf(array)))
			continue
		}
		if len(array) > longArrayBytes {
			if err := x.cutOut(e); err != nil {
				e.Fail(err)
				continue
			}
		}
		first := e
		for element := range event.Elements(array) {
			next := e.Fork()
			if err := e.Set(x.field, element); err != nil {
				e.Fail(err)
			}
			e = next
		}
		e.Fate = event.Dropped
		if e == first {
			x.empty.Add(1)
		}
	}
}

// cutOut takes the array out of the event's text, which each copy goes through
// when it is written.
func (x Explode) cutOut(e *event.Event) error {
	if err := e.Set(x.field, event.Null); err != nil {
		return err
	}
	return e.Load(e.JSON())
}

// Reshape implements operator.Step.
func (x Explode) Reshape(shapes *scope.Scope) error {
	field := x.field.String()
	shapes.Read("", field)
	if array := shapes.Events.Find(field); array != nil {
		shapes.Events.Put(field, array.Element(), shapes.Certain)
	}
	return nil
}
