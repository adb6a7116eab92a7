// Package sqlout writes events to a table of PostgreSQL, MySQL, MariaDB or SQLite.
//
// A shipment is one transaction, which also moves its sender on in the ledger, so a
// repeat does nothing. Its events are decoded into rows on several cores and written
// in bulk. Where the database refuses some, they are tried again in smaller pieces.
package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/sql"
)

// Settings are those of an output.
type Settings struct {
	URL   string
	Table string
	// Key has the fields that identify a row. Without it, every event is inserted.
	Key []string
	// Columns, unless it is nil, has the only fields that are written beside the key.
	Columns []string
	// IsAlsoRead says that a query on the same database may stay open until a shipment has arrived.
	IsAlsoRead bool
}

// Destination is a table. It is a connector.Prober.
type Destination struct {
	settings Settings
	name     tableName
	dialect  *dialect
	pool     *pool
	ledger   ledger

	hasLedger atomic.Bool
	// takesTurns is set by a deadlock, which shows that other tasks write the same rows.
	takesTurns atomic.Bool

	mu       sync.Mutex
	expected []string
	// written stands in for the ledger, for senders that leave no entry there.
	written map[string][]string
}

// New checks the settings and connects to nothing.
func New(settings Settings) (*Destination, error) {
	db, err := openDatabase(settings)
	if err != nil {
		return nil, fmt.Errorf("sql.url: %w", err)
	}
	name, err := parseTableName(settings.Table, db.dialect)
	if err != nil {
		return nil, err
	}
	return &Destination{
		settings: settings,
		name:     name,
		dialect:  db.dialect,
		pool:     newPool(db),
		ledger:   ledger{db.dialect, tableName{name.schema, ledgerName}},
		written:  map[string][]string{},
	}, nil
}

// Expect names fields that events may have, even if the first do not. A table
// that is created has columns for them, and an upsert that lacks one clears it.
func (d *Destination) Expect(fields []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expected = fields
}

func (d *Destination) expectedFields() []string {
	if d.settings.Columns != nil {
		return d.settings.Columns
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.expected
}

// Close closes the connections that no delivery is using.
func (d *Destination) Close() error {
	d.pool.closeIdle()
	return nil
}

// Deliver implements connector.Destination.
func (d *Destination) Deliver(ctx context.Context, shipment connector.Shipment) error {
	shipment.Sender += " " + aliasOf(d.name.table) // a copy of the state that writes another table has the same sender
	err := d.deliver(ctx, shipment)
	if d.dialect.isDeadlock(err) {
		d.takesTurns.Store(true)
	}
	isFailover := d.dialect.isReadOnly(err) // it was not when it was probed
	if isFailover || errors.Is(err, errStagedRefused) {
		return &connector.OutageError{Err: d.explain(ctx, err)}
	}
	return d.explain(ctx, err)
}

func (d *Destination) deliver(ctx context.Context, shipment connector.Shipment) error {
	err := d.pool.use(ctx, func(s session) error {
		t, err := d.describe(ctx, s)
		if err != nil {
			return err
		}
		return d.transact(ctx, s, t, shipment)
	})
	if !errors.Is(err, errNoTable) {
		return err
	}
	fields, err := d.survey(shipment) // which may take longer than a session can stay idle
	if err != nil {
		return err
	}
	return d.pool.use(ctx, func(s session) error {
		t, err := d.create(ctx, s, fields)
		if err != nil {
			return err
		}
		return d.transact(ctx, s, t, shipment)
	})
}

var errNoTable = errors.New("there is no such table")

// describe is asked for each shipment, so that changes to the table are noticed.
func (d *Destination) describe(ctx context.Context, s session) (*table, error) {
	t, err := s.describe(ctx, d.name)
	if err != nil {
		return nil, err
	}
	return t, t.bind(d.settings, d.dialect)
}

func (d *Destination) writtenBy(sender string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.written[sender])
}

func (d *Destination) rememberWritten(sender string, columns []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.written[sender] = columns
}

// shipmentError is an error of a shipment's own functions, and so says nothing of the database.
type shipmentError struct{ error }

// explain names the table in an error, and marks it if it is an outage.
func (d *Destination) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[shipmentError](err); ok {
		return own.error
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// A driver that has tried several ways to connect gives each a line.
	named := fmt.Errorf("table %s: %s", d.name, strings.ReplaceAll(err.Error(), "\n\t", " "))
	if sql.IsTransient(err) {
		return &connector.OutageError{Err: named}
	}
	return named
}
