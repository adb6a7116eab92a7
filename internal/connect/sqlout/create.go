package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/sql"
)

// create makes the table, unless another task has. It returns nil if there are no fields to make it of.
func (d *Destination) create(ctx context.Context, s session, fields []*field) (*table, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	run := func(ctx context.Context, statement string) error { return exec(ctx, s, statement) }
	if err := createMissing(ctx, s, d.name, run, d.createStatement(s, fields), cannotCreateTable); err != nil {
		return nil, err
	}
	return d.describe(ctx, s)
}

const cannotCreateTable = "it does not exist and cannot be created; check its name, or create it yourself"

// createMissing runs a statement that creates a table. To lose a race for that is no error.
func createMissing(ctx context.Context, s session, name tableName, run func(context.Context, string) error, statement, advice string) error {
	err := run(ctx, statement)
	if err == nil || sql.IsTransient(err) {
		return err
	}
	_, again := s.describe(ctx, name)
	if errors.Is(again, errNoTable) {
		return fmt.Errorf("%s: %w", advice, err)
	}
	return again
}

func (d *Destination) createStatement(s session, fields []*field) string {
	var definitions, key []string
	types := s.columnTypes(fields)
	for i, name := range columnNames(fields, d.dialect) {
		definition := d.dialect.quote(name) + " " + types[i]
		if fields[i].isKey {
			definition += " NOT NULL"
			key = append(key, d.dialect.quote(name))
		}
		definitions = append(definitions, definition)
	}
	if key != nil {
		definitions = append(definitions, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)%s", d.dialect.quoteTable(d.name), strings.Join(definitions, ", "), d.dialect.tableOptions)
}

// columnNames gives each field its own name where the database allows that.
func columnNames(fields []*field, d *dialect) []string {
	var names []string
	for _, f := range fields {
		isSame := func(earlier string) bool { return d.foldsNames && strings.EqualFold(earlier, f.name) }
		if d.isName(f.name) && !slices.ContainsFunc(names, isSame) {
			names = append(names, f.name)
		} else {
			names = append(names, aliasOf(f.name))
		}
	}
	return names
}

// survey returns the fields of a table that would take a shipment, with the key first. It
// returns none if all events delete, since those say nothing of the columns.
func (d *Destination) survey(shipment connector.Shipment) ([]*field, error) {
	s := newSurvey(d.settings)
	for event, err := range shipment.Events() {
		if err != nil {
			return nil, shipmentError{err}
		}
		s.observe(event)
	}
	if !s.sawRow {
		return nil, nil
	}
	for _, name := range d.expectedFields() {
		s.field([]byte(name))
	}
	switch {
	case len(s.fields) == 0:
		return nil, errors.New("it does not exist, and the first events have no fields to make columns of; create it yourself, or set columns")
	case len(s.fields) > maxCreatedColumns:
		return nil, fmt.Errorf("it does not exist, and the first events have more than %d fields; choose some with columns", maxCreatedColumns)
	}
	return s.fields, nil
}
