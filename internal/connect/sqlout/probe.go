package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/connect/sql"
)

// Probe implements connector.Prober.
func (d *Destination) Probe(ctx context.Context) error {
	if d.pool.probe != nil {
		exists, err := d.pool.probe(ctx)
		if err != nil || !exists {
			return d.explain(ctx, err)
		}
	}
	return d.explain(ctx, d.pool.use(ctx, func(s session) error {
		if err := d.probeTable(ctx, s); err != nil {
			return err
		}
		return d.ledger.probe(ctx, s)
	}))
}

func (d *Destination) probeTable(ctx context.Context, s session) error {
	t, err := d.describe(ctx, s)
	if errors.Is(err, errNoTable) {
		statement := d.createStatement(s, []*field{{name: "id"}})
		return createMissing(ctx, s, d.name, s.rehearse, statement, cannotCreateTable)
	}
	if err != nil {
		return err
	}
	columns := slices.DeleteFunc(t.writable(), func(c *column) bool { return c.counter })
	err = rehearseOnAny(ctx, s, columns, func(c *column) string { return insertNothing(t.quoted, c.quoted) })
	if err != nil || t.key == nil {
		return err
	}
	columns = slices.DeleteFunc(columns, func(c *column) bool { return c.isKey })
	return rehearseOnAny(ctx, s, columns, func(c *column) string {
		return fmt.Sprintf("UPDATE %s SET %s = NULL WHERE 1 = 0", t.quoted, c.quoted)
	})
}

// rehearseOnAny is content with one column, since rights may be given column by column.
func rehearseOnAny(ctx context.Context, s session, columns []*column, statement func(*column) string) (err error) {
	for _, c := range columns {
		err = s.rehearse(ctx, statement(c))
		if err == nil || sql.IsTransient(err) {
			break
		}
	}
	return err
}

func insertNothing(table, column string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT NULL FROM (SELECT 1) AS one WHERE 1 = 0", table, column)
}
