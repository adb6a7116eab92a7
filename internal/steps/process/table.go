package process

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// Table is a table that a step reads.
type Table struct {
	Label string // what messages call it
	use   *catalog.TableUse
	index int
}

type seed struct {
	table *Table
	fill  Handler
}

// Table declares that the step reads a table.
func (p *Plan) Table(name string) *Table {
	p.open()
	t := &Table{Label: "table " + name}
	var names []string
	for _, use := range p.env.Tables {
		names = append(names, use.Spec.Name)
	}
	if !slices.Contains(names, name) {
		p.refuse("there is no table %q%s", name, config.Suggest(name, names))
		return t
	}
	t.use = p.env.Table(name)
	if t.use.Spec.Sharded || t.use.Spec.OnDemand != nil {
		p.refuse("%s is sharded or on_demand, so only a join can read it; put one before this step", t.Label)
	}
	t.index = t.use.Index(table.Index{})
	t.use.AsOf = t.use.AsOf || t.use.Spec.Time != "" || t.use.Spec.Versioned
	return t
}

// Seed adds a handler that runs before each event's.
func (p *Plan) Seed(t *Table, fill Handler) {
	p.open()
	p.seeds = append(p.seeds, seed{t, fill})
}

func (t *Table) keyParts() int {
	if t.use == nil {
		return 0
	}
	return max(len(t.use.Spec.Key), 1)
}

// Lookup returns the row, or nil, for a key whose parts are JSON values.
func (t *Table) Lookup(c *Call, at event.Time, parts [][]byte) []byte {
	if len(parts) != t.keyParts() {
		c.Fail(fmt.Errorf("the key of %s has %d fields, and %d were given", t.Label, t.keyParts(), len(parts)))
		return nil
	}
	appendPart := event.AppendKeyPart
	if len(parts) == 1 {
		appendPart = event.AppendKey
	}
	c.piece = c.piece[:0]
	for _, part := range parts {
		var ok bool
		c.piece, ok = appendPart(c.piece, part, t.use.Normalize)
		if !ok {
			return nil
		}
	}
	row, err := t.row(c, c.piece, at)
	if err != nil {
		c.Fail(&event.FatalError{Err: err})
	}
	return row
}

// RowOfKey returns the latest row that has the call's key, or nil.
func (t *Table) RowOfKey(c *Call) []byte {
	var parts [][]byte
	for part := range event.KeyParts(c.Key()) {
		parts = append(parts, event.AppendString(nil, part))
	}
	return t.Lookup(c, event.MaxTime, parts)
}

// row's result is valid until the next.
func (t *Table) row(c *Call, key []byte, at event.Time) ([]byte, error) {
	c.arena.Reset()
	query := []table.Query{{Key: key, At: at}}
	err := c.ctx.Tables.Views[t.use.Number].Lookup(t.index, query, &c.arena)
	return query[0].Row, err
}
