package spool

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
)

// delivery is a shipment on its way, on a goroutine that sits out the destination's outages.
type delivery struct {
	cancel func()
	done   chan struct{}
	outage atomic.Pointer[connector.OutageError] // the last, or nil if there has been none

	// These belong to the goroutine until done is closed.
	refusals *refusals
	err      error
}

func deliver(cfg Config, shipment connector.Shipment) *delivery {
	ctx, cancel := context.WithCancel(context.Background())
	d := &delivery{cancel: cancel, done: make(chan struct{}), refusals: &refusals{}}
	shipment.Retry = func(ctx context.Context, try func() error) error {
		return wait.Retry(ctx, cfg.Log, "output "+cfg.Output, func() error { return d.noteOutage(try()) })
	}
	go func() {
		defer close(d.done)
		d.err = shipment.Retry(ctx, func() error { return d.try(ctx, cfg, shipment) })
		if errors.Is(d.err, context.Canceled) {
			d.err = errors.New(d.err.Error()) // it must not pass for a clean stop
		}
	}()
	return d
}

func (d *delivery) try(ctx context.Context, cfg Config, shipment connector.Shipment) error {
	if err := d.refusals.close(); err != nil {
		return err
	}
	d.refusals = &refusals{}
	shipment.Refuse = d.refusals.add
	if cfg.Strict {
		shipment.Refuse = func(event []byte, reason error) error { return Refusal{event, reason.Error()}.Unhandled() }
	}
	return cfg.Destination.Deliver(ctx, shipment)
}

func (d *delivery) noteOutage(err error) error {
	if outage, down := errors.AsType[*connector.OutageError](err); down {
		d.outage.Store(outage)
	}
	return err
}

func (d *delivery) down() bool { return d.outage.Load() != nil }

func (d *delivery) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

func (d *delivery) wait(ctx context.Context) error {
	select {
	case <-d.done:
		return nil
	case <-ctx.Done():
	}
	cause := "no answer"
	if d.down() {
		cause = d.outage.Load().Error()
	}
	return fmt.Errorf("%w (%s)", wait.ErrGaveUp, cause)
}

func (d *delivery) close() error {
	d.cancel()
	<-d.done
	return d.refusals.close()
}
