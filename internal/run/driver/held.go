package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/connector"
)

// A run that will be repeated from its start if it fails must not show its events
// before it has succeeded. So its sinks take no part in its commits. They prepare by
// size, which bounds what a writer buffers, and the tokens are held until the end.
// Its destinations get one shipment each, at the end.

const (
	heldBatchBytes    = 16 << 20
	maxHeldTokenBytes = 64 << 20 // of one writer
)

// heldTokens is what a writer has prepared while the sinks are held.
type heldTokens struct {
	tokens     [][]byte
	tokenBytes int
	unprepared int // bytes of events
}

// HoldSinks keeps all events from being seen until ReleaseSinks. It comes before
// any is written, and only if the store is not durable.
func (d *Driver) HoldSinks() { d.sinks.held = true }

// ReleaseSinks commits all that has been held, in order.
func (d *Driver) ReleaseSinks(ctx context.Context) error {
	if d.failure != nil {
		return d.failure
	}
	err := d.drain(ctx) // first, since a sink may be owed their refusals
	if err != nil && len(d.destinations) > 1 {
		err = fmt.Errorf("%w; the other outputs may have their events, and another run would send those again, which --state rules out", err)
	}
	if err != nil {
		return d.Fail(err)
	}
	return d.Fail(d.sinks.release(ctx))
}

func (s *sinks) release(ctx context.Context) error {
	for _, w := range s.writers {
		if err := w.prepareHeld(ctx); err != nil {
			return err
		}
	}
	s.held = false
	for _, w := range s.writers {
		for _, token := range w.held.tokens {
			if err := w.Commit(ctx, token); err != nil {
				return fmt.Errorf("%w; this was in the run's last commit, so some of its events may be visible", w.blame(err))
			}
		}
		w.held = heldTokens{}
		w.written = false
	}
	return nil
}

// DiscardHeld has the sinks drop what is still held, as they would after a crash.
// It returns the outputs that had been given any events. Only Close may follow.
func (d *Driver) DiscardHeld(ctx context.Context) (outputs []string, err error) {
	s := &d.sinks
	if !s.held {
		return nil, nil
	}
	for _, to := range d.destinations {
		if to.Unsent() {
			outputs = append(outputs, to.name)
		}
	}
	writers := s.writers
	err = s.close()
	for _, w := range writers {
		if !w.written {
			continue
		}
		outputs = append(outputs, w.name)
		next := connector.Recovery(s.saved.Outputs[w.name])
		next.Epoch++
		successor, failure := d.cfg.Sinks[w.output].Recover(ctx, next)
		if failure == nil {
			failure = successor.Close()
		}
		if failure != nil {
			err = errors.Join(err, w.blame(failure))
		}
	}
	return outputs, err
}

// hold takes note of events that have been written.
func (w *writer) hold(ctx context.Context, bytes int) error {
	w.held.unprepared += bytes
	if w.held.unprepared < heldBatchBytes {
		return nil
	}
	return w.prepareHeld(ctx)
}

func (w *writer) prepareHeld(ctx context.Context) error {
	if w.held.unprepared == 0 {
		return nil
	}
	token, err := w.prepare(ctx)
	if err != nil {
		return err
	}
	w.held.unprepared = 0
	w.held.tokens = append(w.held.tokens, slices.Clone(token))
	w.held.tokenBytes += len(token)
	if w.held.tokenBytes > maxHeldTokenBytes {
		return w.blame(errors.New("its connector's tokens are too long to keep until the run ends; give --state"))
	}
	return nil
}
