package process

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

type seed struct {
	table *host.Table
	fill  host.Handler
}

// Table implements host.Planner.
func (p *Plan) Table(name string) *host.Table {
	p.checkOpen()
	t := &host.Table{Label: "table " + name, Number: host.NoTable}
	var names []string
	for _, use := range p.env.Tables {
		names = append(names, use.Spec.Name)
	}
	if !slices.Contains(names, name) {
		p.refuse("there is no table %q%s", name, config.Suggest(name, names))
		return t
	}
	use := p.env.Table(name)
	if use.Spec.Sharded || use.Spec.OnDemand != nil {
		p.refuse("%s is sharded or on_demand, so only a join can read it; put one before this step", t.Label)
	}
	t.Number = use.Number
	use.AsOf = use.AsOf || use.Spec.Time != "" || use.Spec.Versioned
	return t
}

// Seed implements host.Planner.
func (p *Plan) Seed(t *host.Table, fill host.Handler) {
	p.checkOpen()
	p.seeds = append(p.seeds, seed{t, fill})
}

func keyPartsOf(use *catalog.TableUse) int { return max(len(use.Spec.Key), 1) }

// Lookup implements host.Task.
func (c *call) Lookup(t *host.Table, at event.Time, parts [][]byte) []byte {
	use := c.plan.env.Tables[t.Number]
	if len(parts) != keyPartsOf(use) {
		c.Fail(fmt.Errorf("the key of %s has %d fields, and %d were given", t.Label, keyPartsOf(use), len(parts)))
		return nil
	}
	appendPart := event.AppendKeyPart
	if len(parts) == 1 {
		appendPart = event.AppendKey
	}
	c.piece = c.piece[:0]
	for _, part := range parts {
		var ok bool
		c.piece, ok = appendPart(c.piece, part, use.Normalize)
		if !ok {
			return nil
		}
	}
	row, err := c.row(t, c.piece, at)
	if err != nil {
		c.Fail(&event.FatalError{Err: err})
	}
	return row
}

// RowOfKey implements host.Task.
func (c *call) RowOfKey(t *host.Table) []byte {
	var parts [][]byte
	for part := range event.KeyParts(c.Key()) {
		parts = append(parts, event.AppendString(nil, part))
	}
	return c.Lookup(t, event.MaxTime, parts)
}

// A listing is the keys of a table's view, in order. Some may be of deleted rows.
type listing struct {
	view table.View
	keys [][]byte
}

// ScanTable implements host.Task. The order in which rows were loaded may differ from
// one run to the next, so it must not show.
func (c *call) ScanTable(t *host.Table, visit func(row []byte) bool) {
	keys, err := c.keysOf(t)
	if err != nil {
		c.Fail(&event.FatalError{Err: err})
	}
	for _, key := range keys {
		row, err := c.row(t, key, event.MaxTime)
		if err != nil {
			c.Fail(&event.FatalError{Err: err})
		}
		if c.Err != nil || row != nil && !visit(row) {
			return
		}
	}
}

// keysOf sorts a table's keys once for each of its views.
func (c *call) keysOf(t *host.Table) ([][]byte, error) {
	view := c.ctx.Tables.Views[t.Number]
	if known := c.listings[t.Number]; known.view == view {
		return known.keys, nil
	}
	lister, ok := view.(table.Lister)
	if !ok {
		return nil, fmt.Errorf("the rows of %s cannot be listed; look them up with Get", t.Label)
	}
	listed, err := lister.ListKeys()
	if err != nil {
		return nil, err
	}
	keys := make([][]byte, len(listed))
	for i, key := range listed {
		keys[i] = []byte(key)
	}
	parts := keyPartsOf(c.plan.env.Tables[t.Number])
	slices.SortFunc(keys, func(a, b []byte) int { return event.CompareKeys(a, b, parts) })
	c.listings[t.Number] = listing{view, keys}
	return keys, nil
}

// row's result is valid until the next.
func (c *call) row(t *host.Table, key []byte, at event.Time) ([]byte, error) {
	c.arena.Reset()
	query := []table.Query{{Key: key, At: at}}
	err := c.ctx.Tables.Views[t.Number].Lookup(catalog.KeyIndex, query, &c.arena)
	return query[0].Row, err
}
