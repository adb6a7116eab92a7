package custom

import (
	"context"
	"io"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/config"
)

// NewDestination returns an output's destination, whose panics become errors.
func NewDestination(out *config.Output) connector.Destination {
	guarded := guardedDestination{title: "destination " + out.Use, destination: config.CustomDestination(out)}
	if gatherer, ok := guarded.destination.(connector.Gatherer); ok {
		return guardedGatherer{guarded, gatherer}
	}
	return guarded
}

type guardedDestination struct {
	title       string
	destination connector.Destination
}

func (d guardedDestination) Deliver(ctx context.Context, shipment connector.Shipment) error {
	return guard.Do(d.title, func() error { return d.destination.Deliver(ctx, shipment) })
}

func (d guardedDestination) Probe(ctx context.Context) error {
	prober, ok := d.destination.(connector.Prober)
	if !ok {
		return nil
	}
	return guard.Do(d.title, func() error { return prober.Probe(ctx) })
}

func (d guardedDestination) Close() error {
	closer, ok := d.destination.(io.Closer)
	if !ok {
		return nil
	}
	return guard.Do(d.title, closer.Close)
}

type guardedGatherer struct {
	guardedDestination
	gatherer connector.Gatherer
}

func (g guardedGatherer) Gather() (wait time.Duration, bytes int64) { return g.gatherer.Gather() }
