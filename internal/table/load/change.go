package load

import (
	"cmp"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table"
)

// This file reads a changelog's records, as far as each can be read by itself.
// The ledger does the rest, in order.

// change is one record of a changelog.
type change struct {
	op     operation
	record *source.Record
	place  event.Place
	order  order

	identity
	// formerID and formerAt name the row that an update's before shows, where the
	// row's identity is only a guess and so may have changed.
	formerID []byte
	formerAt event.Time
	// oldKey and newKey are the other half of a change of primary key.
	oldKey, newKey []byte

	raw     []byte // the database's row; for a delete, what it logged of it
	partial bool   // raw has placeholders, so row has not been made yet
	// row has no Key if it has no place in the table, and its Time is NoTime if it has none.
	row       table.Row
	excluded  bool       // by where
	changedAt event.Time // when the database made the change, or NoTime
}

type operation uint8

const (
	opSnapshot operation = iota
	opCreate
	opUpdate
	opDelete
	opTombstone
	opDeleteKey // of every row with a key of the table
	opTruncate
)

// versioning is what the times of a changelog's versions mean.
type versioning uint8

const (
	unversioned versioning = iota
	byChange               // when the database made each change
	byColumn               // a column of the row, which a change can move
)

// The headers of the delete and the create that a change of primary key becomes.
const (
	newKeyHeader = "__debezium.newkey"
	oldKeyHeader = "__debezium.oldkey"
)

var (
	opPath     = event.ParsePath("_op")
	beforePath = event.ParsePath("_before")
)

// changelog is what a table's settings say about its changes.
type changelog struct {
	versioning versioning
	// picksMessages says that where reads the envelope. Otherwise a row that stops meeting it leaves.
	picksMessages bool
	// replicated says that the changes come straight from the database; see replicated.go.
	replicated bool
	primaryKey []*event.Path // nil unless the settings name it
	keyColumns []string      // the database's names for the table's key, before set renames them
	// derivedKey says that set or normalize can give two rows one key.
	derivedKey bool
	set        []config.Assignment
}

func newChangelog(settings *config.Table, r *rowReader) *changelog {
	log := &changelog{versioning: versioningOf(settings), picksMessages: r.intake.FiltersEnvelopes(), derivedKey: r.normalize != 0, set: settings.Set}
	log.replicated = config.Replicates(&settings.Source)
	for _, column := range settings.PrimaryKey {
		log.primaryKey = append(log.primaryKey, event.ParsePath(column))
	}
	for _, column := range settings.Key {
		log.keyColumns = append(log.keyColumns, strings.TrimPrefix(column, "_key."))
	}
	for _, a := range settings.Set {
		if slices.Contains(settings.Key, a.Field) {
			log.derivedKey = true
			log.keyColumns = append(log.keyColumns, a.Expression)
		}
	}
	return log
}

// rewrites reports whether set replaces a column.
func (c *changelog) rewrites(column *event.Path) bool {
	return slices.ContainsFunc(c.set, func(a config.Assignment) bool { return a.Field == column.String() || a.Field == config.WholeEvent })
}

func versioningOf(settings *config.Table) versioning {
	switch {
	case !hasOwnTimes(settings) && settings.Versioned && (settings.Topic != "" || settings.Follow):
		return byChange
	case !hasOwnTimes(settings):
		return unversioned
	}
	expression := settings.Time
	for _, a := range settings.Set {
		if a.Field == cmp.Or(settings.Time, "_time") {
			expression = a.Expression
		}
	}
	program, err := expr.Inspect(expression)
	if err == nil && (slices.Contains(program.Fields(), "_source") || slices.Contains(program.Fields(), "_headers")) {
		return byChange
	}
	return byColumn
}

// readChange opens a record into e. It reports false for one that changes nothing,
// or that is bad, as e's fate then says.
func (r *rowReader) readChange(c *change, e *event.Event, record *source.Record) bool {
	*c = change{record: record, place: e.Place, changedAt: event.NoTime, formerAt: event.NoTime, row: table.Row{Time: event.NoTime}}
	decoded := r.openChange(e, record)
	if record.Message == nil && !r.changelog.replicated {
		r.intake.CheckNames(e)
	}
	if m := record.Message; m != nil {
		c.order.Timestamp, c.changedAt = timestampOf(m), m.Timestamp
	}
	if isTombstone(e, record) && record.ByTableKey {
		c.op = opDeleteKey
		c.row.Key = r.messageKey(e.Message, r.normalize, e.Arena())
		c.id = joinID(ofPrimaryKey, r.messageKey(e.Message, 0, e.Arena()), e.Arena())
		return c.id != nil
	}
	if isTombstone(e, record) {
		c.op = opTombstone
		c.id = r.idOfKey(e.Message, e.Arena())
		return c.id != nil
	}
	if e.Fate != event.Active {
		return false
	}
	c.op = operationOf(decoded, e)
	c.raw = e.JSON()
	c.partial = decoded.Partial && c.op < opDelete
	r.readSource(c, e)
	if !c.partial && !r.evaluate(c, e) {
		return false
	}
	if c.op == opTruncate {
		return true
	}
	if r.isOfAnotherTable(c, e) {
		return c.op != opDelete // a row is then counted as one with no key
	}
	r.identify(c, e)
	return true
}

func operationOf(decoded debezium.Change, e *event.Event) operation {
	switch {
	case decoded.Truncate:
		return opTruncate
	case decoded.Delete:
		return opDelete
	}
	switch string(event.Text(opPath.In(e.Hidden))) {
	case "r":
		return opSnapshot
	case "c":
		return opCreate
	}
	return opUpdate
}

// readSource takes from the envelope when and where the database made the change.
func (r *rowReader) readSource(c *change, e *event.Event) {
	if at, ok := intake.ChangeTime(e); ok {
		c.order.Committed = at.Std().UnixMilli()
		if r.timed {
			c.changedAt = at
		}
	}
	if r.changelog.replicated {
		c.changedAt = committedAt(e)
	}
	c.order.Position = intake.LogPosition(e)
}

// evaluate applies the table's settings to the row in e. It reports false if the
// change is to be passed over.
func (r *rowReader) evaluate(c *change, e *event.Event) bool {
	// A delete may carry nothing but its key, which says nothing about where.
	isRow := c.op < opDelete
	kept := !isRow && !r.changelog.picksMessages || r.intake.Keeps(e, nil)
	if e.Fate != event.Active || !kept && r.changelog.picksMessages {
		return false
	}
	if c.op == opTruncate {
		return true
	}
	r.intake.Shape(e, nil)
	c.excluded = !kept
	if e.Fate != event.Active && isRow && kept {
		return false
	}
	if e.Fate == event.Active {
		c.row.Key = r.rowKey(e)
		r.intake.Stamp(e, c.record)
	}
	if !isRow || !kept || c.row.Key == nil {
		// The change takes a row out, and must do so whatever its other columns hold.
		if e.Fate == event.Active && r.timed && !intake.IsZeroSomewhere(e.Time) {
			c.row.Time = e.Time
		}
		e.Fate, e.Err, c.row.Deleted = event.Active, nil, true
		return true
	}
	return r.complete(&c.row, e, c.record)
}

// evaluateWith is evaluate for a partial change, given the row that has its missing values.
func (r *rowReader) evaluateWith(c *change, old []byte, e *event.Event) bool {
	e.Place = c.place
	r.openChange(e, c.record)
	c.raw = debezium.Complete(c.raw, old, e.Arena())
	c.partial = false
	if err := e.Load(c.raw); err != nil {
		e.Fail(err)
		return false
	}
	return r.evaluate(c, e)
}
