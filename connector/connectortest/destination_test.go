package connectortest

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"

	"example.com/garnish/connector"
)

const (
	noMemory       flaw = "takes a repeat for new"
	onlyLastRepeat flaw = "knows only a repeat of the last shipment"
	oneSequence    flaw = "has one sequence for all senders"
	swallowsErrors flaw = "takes an unreadable batch for the end"
	silentRepeat   flaw = "refuses nothing on a repeat"
)

var refusedEvent = []byte(`{"id":0}`)

// depot is a service in memory that keeps the last event with each ID.
type depot struct {
	has flaw
	flakiness
	mu        sync.Mutex
	events    map[int][]byte
	delivered map[string]int64
}

func (d *depot) Deliver(_ context.Context, shipment connector.Shipment) error {
	if err := d.strike(d.has); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.has == oneSequence {
		shipment.Sender = ""
	}
	last := d.delivered[shipment.Sender]
	repeat := d.has != noMemory && (shipment.Sequence == last || shipment.Sequence < last && d.has != onlyLastRepeat)
	if repeat && d.has == silentRepeat {
		return nil
	}
	taken, err := d.unpack(shipment)
	if err == nil && !repeat {
		maps.Copy(d.events, taken)
		d.delivered[shipment.Sender] = shipment.Sequence
	}
	return err
}

func (d *depot) unpack(shipment connector.Shipment) (map[int][]byte, error) {
	taken := map[int][]byte{}
	for text, err := range shipment.Events() {
		switch {
		case err != nil && d.has == swallowsErrors:
			return taken, nil
		case bytes.Equal(text, refusedEvent):
			err = shipment.Refuse(text, errors.New("no such ID"))
		case err == nil:
			event, _ := parseEvent(text)
			taken[event.ID] = bytes.Clone(text)
		}
		if err != nil {
			return nil, err
		}
	}
	return taken, nil
}

func newDepot(has flaw) Destination {
	d := &depot{has: has, events: map[int][]byte{}, delivered: map[string]int64{}}
	return Destination{
		New:      func() connector.Destination { return d },
		Visible:  func() [][]byte { return slices.Collect(maps.Values(d.events)) },
		Replaces: true,
		Refused:  refusedEvent,
	}
}

func TestASoundDestinationPasses(t *testing.T) {
	expectPassed(t, destinationChecks, newDepot, "", outages)
}

func TestAFlawedDestinationIsCaught(t *testing.T) {
	expectCaught(t, destinationChecks, map[flaw]string{
		noMemory:       "a zombie's late shipment undoes no later one",
		onlyLastRepeat: "a zombie's late shipment undoes no later one",
		oneSequence:    "senders do not disturb each other",
		swallowsErrors: "a delivery that was cut short is finished by the next",
		silentRepeat:   "a refused event is reported, also on a repeat, and its neighbours arrive",
	}, newDepot)
}
