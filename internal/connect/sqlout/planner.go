package sqlout

import (
	"iter"
	"slices"
)

// maxRunValues bounds a statement whose rows are few bytes each, in a table of many columns.
const maxRunValues = 1 << 18

// run is consecutive rows that one statement can write.
type run struct {
	table *table
	// columns are those that each row sets: to its value, or else to their default. There is at least one.
	columns []*column
	rows    []*row
}

func (r run) of(rows []*row) run {
	r.rows = rows
	return r
}

// updated returns the columns that an upsert changes in a row that is there.
func (r run) updated() []*column {
	return slices.DeleteFunc(slices.Clone(r.columns), func(c *column) bool { return c.isKey })
}

// planner decides which columns each row sets.
//
// An event replaces its row, so a field that it lacks must not keep an earlier event's value. But
// a table may have columns that are someone else's. So a row sets the columns that the sender's
// events have had so far. The exceptions are a counter for which it has no value, and what it says is unchanged.
type planner struct {
	table    *table
	written  []bool // by column
	counters []*column
	// rows are those of the next run, and unchanged is theirs.
	rows      []*row
	unchanged []*column
}

// newPlanner takes fields or columns that count as written already.
func newPlanner(t *table, written []string) *planner {
	p := &planner{table: t, written: make([]bool, len(t.columns))}
	for _, name := range written {
		if c := t.columnFor(name); c != nil && !c.generated && !c.counter {
			p.written[c.number] = true
		}
	}
	for _, c := range t.key {
		p.written[c.number] = true
	}
	for _, c := range t.columns {
		if c.counter && !c.isKey {
			p.counters = append(p.counters, c)
		}
	}
	return p
}

// runs leaves out the rows that have a fault. Each run is valid until the next.
func (p *planner) runs(rows []row) iter.Seq[run] {
	return func(yield func(run) bool) {
		maxRows := max(maxRunValues/len(p.table.columns), 1)
		p.rows = p.rows[:0]
		for i := range rows {
			r := &rows[i]
			if r.fault != nil {
				continue
			}
			fits := p.fits(r)
			isDue := len(p.rows) == maxRows || len(p.rows) > 0 && !fits
			if isDue && !yield(p.take()) {
				return
			}
			if !fits {
				p.adopt(r)
			}
			p.rows = append(p.rows, r)
		}
		if len(p.rows) > 0 {
			yield(p.take())
		}
	}
}

func (p *planner) fits(r *row) bool {
	if r.deletes {
		return true
	}
	if !slices.Equal(r.unchanged, p.unchanged) {
		return false
	}
	for _, c := range r.cells {
		if !p.written[c.column.number] {
			return false
		}
	}
	for _, counter := range p.counters {
		isCounter := func(c cell) bool { return c.column == counter }
		if p.written[counter.number] && !slices.ContainsFunc(r.cells, isCounter) {
			return false
		}
	}
	return true
}

func (p *planner) adopt(r *row) {
	p.unchanged = r.unchanged
	for _, counter := range p.counters {
		p.written[counter.number] = false
	}
	for _, c := range r.cells {
		p.written[c.column.number] = true
	}
}

func (p *planner) take() run {
	r := run{table: p.table, columns: p.writtenColumns(), rows: p.rows}
	r.columns = slices.DeleteFunc(r.columns, func(c *column) bool { return slices.Contains(p.unchanged, c) })
	if len(r.columns) == 0 {
		r.columns = p.table.writable()[:1]
	}
	p.rows = p.rows[:0]
	return r
}

func (p *planner) writtenColumns() []*column {
	return slices.DeleteFunc(slices.Clone(p.table.columns), func(c *column) bool { return !p.written[c.number] })
}

func (p *planner) writtenNames() (names []string) {
	for _, c := range p.writtenColumns() {
		names = append(names, c.name)
	}
	return names
}
