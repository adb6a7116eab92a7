package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/run/spool"
	"example.com/garnish/internal/task"
)

// destination is an output whose events are committed to a spool, and delivered from there.
type destination struct {
	*spool.Spool
	output int
	name   string
}

func (d *Driver) outputName(output int) string { return d.cfg.Chain.Env.Pipeline.Outputs[output].Name }

// openDestinations leaves it to the next commit to dispatch what the last run had sealed.
func (d *Driver) openDestinations() error {
	var names []string
	for _, output := range slices.Sorted(maps.Keys(d.cfg.Destinations)) {
		name := d.outputName(output)
		canBeRepeated := d.durable() || d.sinks.held
		opened, err := spool.Open(spool.Config{
			Output:      name,
			Destination: d.cfg.Destinations[output],
			Store:       d.sinks.store,
			Strict:      canBeRepeated && !d.reportsRefusals(output),
			Log:         d.cfg.Log,
		})
		if err != nil {
			return err
		}
		d.destinations = append(d.destinations, destination{opened, output, name})
		d.dirty = d.dirty || !opened.Empty()
		names = append(names, name)
	}
	return spool.CheckDelivered(d.sinks.store, names...)
}

func (d *Driver) reportsRefusals(output int) bool {
	return d.cfg.Chain.ErrorOutput >= 0 && d.cfg.Chain.ErrorOutput != output
}

// Delivering reports that a destination has yet to get some of the task's events.
func (d *Driver) Delivering() bool {
	return slices.ContainsFunc(d.destinations, func(to destination) bool { return !to.Empty() })
}

// ship collects the shipments that have arrived, and seals those that are due.
func (d *Driver) ship(ctx context.Context) error {
	if d.sinks.held && !d.draining {
		return nil
	}
	for _, to := range d.destinations {
		if err := d.collect(ctx, to); err != nil {
			return err
		}
	}
	for _, to := range d.destinations {
		sealed, err := to.Seal(d.draining)
		if err != nil {
			return err
		}
		d.dirty = d.dirty || sealed
	}
	return nil
}

func (d *Driver) collect(ctx context.Context, to destination) error {
	var refused int64
	events, err := to.Collect(func(some []spool.Refusal) error {
		refused += int64(len(some))
		return d.reportRefusals(ctx, to, some)
	})
	if events > 0 {
		d.dirty = true
		d.cfg.Receipts.Delivered(to.output, events-refused)
	}
	return err
}

// reportRefusals has nowhere to send them only in a run that cannot be repeated. That
// ends as it does at any bad event, with all else that it has read delivered.
func (d *Driver) reportRefusals(ctx context.Context, from destination, refusals []spool.Refusal) (err error) {
	if !d.reportsRefusals(from.output) {
		d.refusal = cmp.Or(d.refusal, fmt.Errorf("output %s: %w", from.name, refusals[0].Unhandled()))
		return nil
	}
	chain := d.cfg.Chain
	reports := task.Output{Events: int64(len(refusals))}
	for _, refusal := range refusals {
		chain.NoteBad("output "+from.name, event.Place{}, errors.New(refusal.Reason))
		reports.Data, err = chain.AppendRejection(reports.Data, chain.Encoders[chain.ErrorOutput], intake.Rejection{
			Source: from.name,
			Step:   "write",
			Err:    errors.New(refusal.Reason),
			Raw:    refusal.Event,
		})
		if err != nil {
			return err
		}
	}
	d.task.CountErrors(reports.Events)
	if err := d.writeConnector(ctx, chain.ErrorOutput, reports.Data); err != nil {
		return err
	}
	return d.cfg.Receipts.Refused(ctx, reports)
}

// awaitDestinations pauses the task while one is down or has its fill. It commits
// first, so that no transaction stays open meanwhile.
func (d *Driver) awaitDestinations(ctx context.Context) error {
	for _, to := range d.destinations {
		for !d.sinks.held && to.Congested() {
			if err := d.commit(ctx); err != nil {
				return err
			}
			if !to.Congested() {
				break
			}
			if err := d.await(ctx, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) await(ctx context.Context, to destination) error {
	return d.cfg.Store.Lend(func() error { return to.Wait(ctx) })
}

// drain delivers all that has been written, and commits that it has.
func (d *Driver) drain(ctx context.Context) error {
	d.draining = true
	defer func() { d.draining = false }()
	for d.Delivering() {
		if err := d.commit(ctx); err != nil {
			return err
		}
		for _, to := range d.destinations {
			if err := d.await(ctx, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) closeDestinations() (err error) {
	for _, to := range d.destinations {
		err = errors.Join(err, to.Close())
	}
	d.destinations = nil
	return err
}
