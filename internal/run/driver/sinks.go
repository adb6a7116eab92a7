package driver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/state"
)

// sinks is a task's side of the two-phase commit that connector.Sink describes.
//
// A token is in the store from the commit that decides it until the commit after
// the sink has taken it. An epoch is in the store before its writer is opened, so
// no two writers have the same one, and a task that has been fenced opens none.
type sinks struct {
	store   *state.Store // nil unless it is durable
	saved   savedSinks
	writers []*writer // nil until they have been recovered
	held    bool      // see held.go
}

type writer struct {
	connector.Writer
	output  int
	name    string
	written bool // since the last commit
	held    heldTokens
}

func (w *writer) blame(err error) error { return fmt.Errorf("output %s: %w", w.name, err) }

// OpenSinks finishes what the last commit owes the sinks, and opens their writers and the destinations' spools.
// It comes before the first event, and does nothing if it is called again. It may commit.
func (d *Driver) OpenSinks(ctx context.Context) error {
	if d.failure != nil || d.opened {
		return d.failure
	}
	d.opened = true
	if d.durable() {
		d.sinks.store = d.cfg.Store
	}
	if err := d.openDestinations(); err != nil {
		return d.Fail(err)
	}
	return d.Fail(d.openSinks(ctx))
}

func (d *Driver) openSinks(ctx context.Context) (err error) {
	s := &d.sinks
	s.saved, err = loadSinks(s.store)
	if err != nil {
		return err
	}
	var writers []*writer
	var names []string
	for _, output := range slices.Sorted(maps.Keys(d.cfg.Sinks)) {
		name := d.outputName(output)
		writers = append(writers, &writer{output: output, name: name})
		names = append(names, name)
	}
	if err := s.saved.checkDelivered(names...); err != nil || writers == nil {
		return err
	}
	s.beginEpoch(names)
	d.dirty = true
	if err := d.commit(ctx); err != nil {
		return err
	}
	for _, w := range writers {
		w.Writer, err = d.cfg.Sinks[w.output].Recover(ctx, connector.Recovery(s.saved.Outputs[w.name]))
		if err != nil {
			return w.blame(err)
		}
		s.writers = append(s.writers, w)
		s.setToken(w, nil)
	}
	return nil
}

// WriteSink adds events that come from no job, such as a table's bad records, to
// the next commit. The output is a sink or a destination, and those must be open.
func (d *Driver) WriteSink(ctx context.Context, output int, events []byte) error {
	if d.failure != nil {
		return d.failure
	}
	d.dirty = true
	return d.Fail(d.writeConnector(ctx, output, events))
}

func (s *sinks) beginEpoch(names []string) {
	for _, name := range names {
		sink := s.saved.Outputs[name]
		if sink.ID == "" {
			sink.ID = rand.Text()
		}
		sink.Epoch++
		s.saved.Outputs[name] = sink
	}
	s.saved.saveTo(s.store)
}

func (s *sinks) setToken(w *writer, token []byte) {
	sink := s.saved.Outputs[w.name]
	if len(sink.Token) == 0 && len(token) == 0 {
		return
	}
	sink.Token = slices.Clone(token)
	s.saved.Outputs[w.name] = sink
	s.saved.saveTo(s.store)
}

func (s *sinks) write(ctx context.Context, output int, events []byte) error {
	w := s.writers[slices.IndexFunc(s.writers, func(w *writer) bool { return w.output == output })]
	w.written = true
	err := s.store.Lend(func() error { return w.Write(ctx, events) })
	if err != nil {
		return w.blame(err)
	}
	if s.held {
		return w.hold(ctx, len(events))
	}
	return nil
}

func (w *writer) prepare(ctx context.Context) ([]byte, error) {
	token, err := w.Prepare(ctx)
	if err == nil && len(token) > connector.MaxTokenBytes {
		err = fmt.Errorf("its connector gave a token of %d bytes, and the limit is %d", len(token), connector.MaxTokenBytes)
	}
	if err != nil {
		return nil, w.blame(err)
	}
	return token, nil
}

func (s *sinks) prepare(ctx context.Context) error {
	for _, w := range s.writers {
		if !w.written || s.held {
			continue
		}
		var token []byte
		err := s.store.Lend(func() (err error) {
			token, err = w.prepare(ctx)
			return err
		})
		if err != nil {
			return err
		}
		s.setToken(w, token)
	}
	return nil
}

func (s *sinks) commit(ctx context.Context) error {
	for _, w := range s.writers {
		if !w.written || s.held {
			continue
		}
		err := s.store.Lend(func() error { return w.Commit(ctx, s.saved.Outputs[w.name].Token) })
		if err != nil {
			return w.blame(err)
		}
		w.written = false
		s.setToken(w, nil)
	}
	return nil
}

func (s *sinks) close() (err error) {
	for _, w := range s.writers {
		if closeErr := w.Close(); closeErr != nil {
			err = errors.Join(err, w.blame(closeErr))
		}
	}
	s.writers = nil
	return err
}
