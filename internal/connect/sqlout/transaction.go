package sqlout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/flow"
)

const (
	// maxWorkers is enough to keep ahead of a database, which writes a shipment on one core.
	maxWorkers = 3
	// Rows that the database refuses in bulk are tried in so many pieces, or one by one if they are few.
	piecesPerRetry  = 16
	maxRowsOneByOne = 128

	refusalsPerPage = 256
	maxReasonLength = 1000
)

// transaction is the delivery of one shipment.
type transaction struct {
	*Destination
	session  session
	table    *table // nil if it does not exist, and so all events delete
	shipment connector.Shipment

	planner *planner
	events  int64 // how many have been written or refused
	pages   int   // of refusals
}

func (d *Destination) transact(ctx context.Context, s session, t *table, shipment connector.Shipment) error {
	if !d.hasLedger.Load() {
		run := func(ctx context.Context, statement string) error { return exec(ctx, s, statement) }
		if _, err := d.ledger.ensure(ctx, s, run); err != nil {
			return err
		}
		d.hasLedger.Store(true)
	}
	if err := s.begin(ctx, shipment.Sender); err != nil {
		return err
	}
	tx := &transaction{Destination: d, session: s, table: t, shipment: shipment}
	written, err := tx.run(ctx)
	if err != nil {
		return err
	}
	if err := exec(ctx, s, "COMMIT"); err != nil {
		return err
	}
	if !shipment.Resumable {
		d.rememberWritten(shipment.Sender, written)
		// The entry was needed until now, in case the reply to the commit was lost. To report
		// that it could not be removed would bring the shipment again, perhaps after it had been.
		_ = d.ledger.forget(ctx, s, shipment.Sender)
	}
	return nil
}

// run returns the columns that the sender has written.
func (tx *transaction) run(ctx context.Context) ([]string, error) {
	sender := tx.shipment.Sender
	last, err := tx.ledger.lock(ctx, tx.session, sender)
	switch {
	case err != nil:
		return nil, err
	case last.sequence > tx.shipment.Sequence:
		return last.written, nil
	case last.sequence == tx.shipment.Sequence:
		return last.written, tx.refuseAgain(ctx)
	}
	if err := tx.ledger.dropRefusals(ctx, tx.session, sender); err != nil {
		return nil, err
	}
	next := entry{sequence: tx.shipment.Sequence}
	if tx.table != nil {
		tx.planner = newPlanner(tx.table, slices.Concat(last.written, tx.writtenBy(sender), tx.expectedFields()))
	}
	if err := tx.writeInTurn(ctx); err != nil {
		return nil, err
	}
	if tx.table != nil {
		next.written = tx.planner.writtenNames()
	}
	return next.written, tx.ledger.update(ctx, tx.session, sender, next)
}

// writeInTurn waits, where deadlocks have been seen, until no other task that has seen one is
// writing the table. The lock is an entry of the ledger that is never committed.
func (tx *transaction) writeInTurn(ctx context.Context) error {
	if !tx.takesTurns.Load() {
		return tx.writeAll(ctx)
	}
	turn := "turn " + aliasOf(tx.name.table)
	if _, err := tx.ledger.lock(ctx, tx.session, turn); err != nil {
		return err
	}
	if err := tx.writeAll(ctx); err != nil {
		return err
	}
	return tx.ledger.forget(ctx, tx.session, turn)
}

func (tx *transaction) writeAll(ctx context.Context) error {
	batches := tx.shipment.Batches
	next := 0
	err := flow.Run(ctx, min(runtime.GOMAXPROCS(0)+1, maxWorkers), flow.Stages[*chunk]{
		New: func() *chunk { return &chunk{decoder: newDecoder(tx.table, tx.settings)} },
		Read: func(_ context.Context, c *chunk) (err error) {
			if next == batches.Len() {
				return io.EOF
			}
			next, err = c.read(batches, next)
			return err
		},
		Work:   (*chunk).decode,
		Finish: func(c *chunk) error { return tx.writeChunk(ctx, c) },
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return tx.session.finish(ctx, tx.table)
}

func (tx *transaction) writeChunk(ctx context.Context, c *chunk) error {
	if tx.table != nil {
		for r := range tx.planner.runs(c.rows) {
			if err := tx.write(ctx, r); err != nil {
				return err
			}
		}
	}
	return tx.refuse(ctx, c.rows)
}

// write sets the fault of each row that the database refuses, and writes the others.
func (tx *transaction) write(ctx context.Context, r run) error {
	err := within(ctx, r, tx.session.write)
	if err == nil || !tx.dialect.isRefusal(err) {
		return err
	}
	if len(r.rows) <= maxRowsOneByOne {
		return within(ctx, r, tx.session.writeEach)
	}
	for rows := range slices.Chunk(r.rows, max(len(r.rows)/piecesPerRetry, maxRowsOneByOne)) {
		if err := tx.write(ctx, r.of(rows)); err != nil {
			return err
		}
	}
	return nil
}

func within(ctx context.Context, r run, write func(context.Context, run) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return write(ctx, r)
}

// refuse reports the rows that have a fault, and notes them in the ledger for a repeat.
func (tx *transaction) refuse(ctx context.Context, rows []row) error {
	var refusals []refusal
	for i := range rows {
		if rows[i].fault == nil {
			continue
		}
		reason := fmt.Sprintf("table %s: %.*s", tx.name, maxReasonLength, rows[i].fault)
		if err := tx.shipment.Refuse(rows[i].event, errors.New(reason)); err != nil {
			return shipmentError{err}
		}
		refusals = append(refusals, refusal{tx.events + int64(i), reason})
	}
	tx.events += int64(len(rows))
	for page := range slices.Chunk(refusals, refusalsPerPage) {
		tx.pages++
		if err := tx.ledger.addRefusals(ctx, tx.session, tx.shipment.Sender, tx.shipment.Sequence, tx.pages, page); err != nil {
			return err
		}
	}
	return nil
}

// refuseAgain reports what was refused when the shipment was written.
func (tx *transaction) refuseAgain(ctx context.Context) (err error) {
	var due []refusal
	for event, readErr := range tx.shipment.Events() {
		if readErr != nil {
			return shipmentError{readErr}
		}
		if len(due) == 0 {
			tx.pages++
			due, err = tx.ledger.refusals(ctx, tx.session, tx.shipment.Sender, tx.pages)
			if err != nil || len(due) == 0 {
				return err
			}
		}
		if due[0].number == tx.events {
			if err := tx.shipment.Refuse(event, errors.New(due[0].reason)); err != nil {
				return shipmentError{err}
			}
			due = due[1:]
		}
		tx.events++
	}
	return nil
}
