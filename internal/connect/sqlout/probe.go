package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	// Rights may be given column by column, so only one that is sure to be written is tried.
	for _, name := range slices.Concat(d.settings.Key, d.settings.Columns) {
		if c := t.columnFor(name); !c.counter && !c.generated {
			return rehearseInsert(ctx, s, t.quoted, c.quoted)
		}
	}
	return nil
}

func rehearseInsert(ctx context.Context, s session, table, column string) error {
	return s.rehearse(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT NULL FROM (SELECT 1) AS one WHERE 1 = 0", table, column))
}
