package garnish_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/connector"
)

// warehouse wants all of a run's events at once, and fails for as long as it is broken.
type warehouse struct {
	broken    bool
	shipments []connector.Shipment
	events    int
}

func (*warehouse) Gather() (time.Duration, int64) { return math.MaxInt64, math.MaxInt64 }

func (w *warehouse) Deliver(_ context.Context, shipment connector.Shipment) error {
	w.shipments = append(w.shipments, shipment)
	if w.broken {
		return errors.New("the door is locked")
	}
	for _, err := range shipment.Events() {
		if err != nil {
			return err
		}
		w.events++
	}
	return nil
}

func TestAShipmentBeyondMemoryIsRepeatedByTheNextRun(t *testing.T) {
	type item struct{ N, Hash uint64 }
	items := make([]item, 300_000)
	for i := range items {
		items[i] = item{uint64(i), uint64(i) * 0x9e3779b97f4a7c15}
	}
	w := &warehouse{broken: true}
	loader := garnish.Loader{Connectors: connector.Registry{
		Sources:      connector.Sources{"items": connector.Fixed(connector.FromSeq(slices.Values(items)))},
		Destinations: connector.Destinations{"warehouse": connector.Fixed[connector.Destination](w)},
	}}
	pipeline := must(loader.Parse([]byte("inputs: {items: {use: items}}\noutputs: {out: {use: warehouse}}\n"), "pipeline.yaml"))(t)
	options := garnish.Options{StateDir: t.TempDir()}
	if _, err := pipeline.Run(t.Context(), options); err == nil {
		t.Fatal("the delivery failed, and the run did not")
	}
	w.broken = false
	must(pipeline.Run(t.Context(), options))(t)
	must(pipeline.Run(t.Context(), options))(t)
	if len(w.shipments) != 2 || w.events != len(items) {
		t.Fatalf("%d events came in %d tries", w.events, len(w.shipments))
	}
	first := w.shipments[0]
	repeat := w.shipments[1]
	if first.Sender != repeat.Sender || first.Sequence != repeat.Sequence || first.Batches.Len() != repeat.Batches.Len() {
		t.Errorf("%+v was repeated as %+v", first, repeat)
	}
}
