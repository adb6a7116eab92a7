package explain

import (
	"context"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/load"
)

// Enricher is a running pipeline as an event that is only being tried sees it.
type Enricher struct {
	Twin *plan.Plan
	// Tables has nil for those that are sharded.
	Tables load.Set
	// Visit has the task that owns a key of a link's step to itself while it calls use.
	Visit func(link int, key []byte, use func(Host) error) error
}

// Enrich returns what would come of an event. Its error may be an *UnfinishedError.
func (r Enricher) Enrich(ctx context.Context, q Question) ([]Result, error) {
	w := r.newWalk()
	input, record, err := q.record(r.Twin.Pipeline, w.now)
	if err != nil {
		return nil, err
	}
	e := w.batch.Add()
	intake := r.Twin.Inputs[input].Intake
	e.Place = event.Place{Origin: intake.Name, Line: 1}
	intake.Read(e, &record, w.tables.Lookup)
	w.events = w.settle(nil, []*event.Event{e}, readStep, dropped)
	w.rewind()
	return w.goOn(ctx, 0)
}
