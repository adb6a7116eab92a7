package connectors

import (
	"context"
	"fmt"
	"io"

	"example.com/garnish/connector"
	"example.com/garnish/internal/format/record"
)

// adoptDestination does what is the same for every kind of destination, once its entry has been prepared.
func (o *Opener) adoptDestination(ctx context.Context, outputs *Outputs, number int) error {
	entry := &outputs.All[number]
	if closer, ok := entry.Destination.(io.Closer); ok {
		o.Cleanup.Push(closer.Close)
	}
	if TraitsOfOutput(&o.Pipeline.Outputs[number]).Deletes {
		entry.Encoder = record.ChangeEncoder{Output: outputs.records[number]}
	}
	prober, ok := entry.Destination.(connector.Prober)
	if !ok || o.StateOnly {
		return nil
	}
	title := "output " + entry.Name
	if err := o.Retry.Do(ctx, o.Log, title, func() error { return prober.Probe(ctx) }); err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	return nil
}

// Destinations returns the outputs that are destinations, by number.
func (o *Outputs) Destinations() map[int]connector.Destination {
	destinations := map[int]connector.Destination{}
	for number, output := range o.All {
		if output.Destination != nil {
			destinations[number] = output.Destination
		}
	}
	return destinations
}
