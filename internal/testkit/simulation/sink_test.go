package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"example.com/garnish/connector"
)

// database is a destination that does what connector.Sink asks, and no more: it
// fences nobody. A token is the number of a prepared batch.
type database struct {
	writers []string
	batches []*batch
	rows    []string
}

type batch struct {
	connector.Recovery
	rows    []string
	outcome outcome
}

func (db *database) commit(token []byte) error {
	number, err := strconv.Atoi(string(token))
	if err != nil {
		return err
	}
	switch b := db.batches[number]; b.outcome {
	case aborted:
		return fmt.Errorf("batch %d was discarded, and is now to be committed", number)
	case open:
		b.outcome = committed
		db.rows = append(db.rows, b.rows...)
	}
	return nil
}

// sink is the database as one session reaches it.
type sink struct {
	db      *database
	session *session
}

func (s sink) Recover(_ context.Context, from connector.Recovery) (connector.Writer, error) {
	if err := s.session.risk("before the sink recovers"); err != nil {
		return nil, err
	}
	name := fmt.Sprint(from.ID, " in epoch ", from.Epoch)
	if slices.Contains(s.db.writers, name) {
		return nil, fmt.Errorf("there are two writers for %s", name)
	}
	s.db.writers = append(s.db.writers, name)
	if from.Token != nil {
		if err := s.db.commit(from.Token); err != nil {
			return nil, err
		}
	}
	for _, b := range s.db.batches {
		if b.ID == from.ID && b.Epoch < from.Epoch && b.outcome == open {
			b.outcome = aborted
		}
	}
	return &writer{sink: s, from: from}, nil
}

type writer struct {
	sink
	from connector.Recovery
	rows []string
}

func (w *writer) Write(_ context.Context, events connector.Batch) error {
	for row := range events.All() {
		w.rows = append(w.rows, string(row))
	}
	return nil
}

func (w *writer) Prepare(context.Context) ([]byte, error) {
	token := strconv.Itoa(len(w.db.batches))
	w.db.batches = append(w.db.batches, &batch{Recovery: w.from, rows: w.rows})
	w.rows = nil
	return []byte(token), w.session.risk("after the sink prepares")
}

func (w *writer) Commit(_ context.Context, token []byte) error {
	if err := w.session.risk("before the sink commits"); err != nil {
		return err
	}
	if err := w.db.commit(token); err != nil {
		return err
	}
	return w.session.risk("after the sink commits")
}

func (*writer) Close() error { return nil }
