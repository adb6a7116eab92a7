package table

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"example.com/garnish/internal/data/event"
)

// ReplaceOptions says how a snapshot takes the place of the present rows.
type ReplaceOptions struct {
	// MaxShrink is the share of the rows, from 0 to 1, that the snapshot may
	// remove from a table of 100 rows or more, or from one of 10 that it empties.
	MaxShrink float64

	// Stamp, if not 0, keeps the history: the difference from the present rows
	// becomes versions at this time. A first load is in force since ever.
	Stamp event.Time

	// Always replaces the rows even by equal ones, for the sake of their origins and notes.
	Always bool

	// SizeHint is the size of the source in bytes, or 0.
	SizeHint int64

	// Vet, if not nil, is shown the rows of a snapshot that would change the
	// table, as InForce would yield them, and may refuse it.
	Vet func(rows iter.Seq2[Row, error]) error
}

// The smallest tables that MaxShrink applies to: always, and when no row would be left.
const (
	minGuardedRows = 100
	minEmptiedRows = 10
)

// ShrinkError refuses a snapshot that would remove too many rows.
type ShrinkError struct {
	Rows, Removed int64
	MaxShrink     float64
}

func (e *ShrinkError) Error() string {
	return fmt.Sprintf("the reload would remove %d of %d rows, more than max_shrink allows (%.4g%%); raise max_shrink if that is meant",
		e.Removed, e.Rows, 100*e.MaxShrink)
}

// Replace starts a whole snapshot, which is built beside the present one.
func (t *Table) Replace(options ReplaceOptions) *Writer {
	if options.Stamp != 0 && !t.schema.versioned {
		return &Writer{table: t, err: errors.New("it keeps no versions, so a snapshot cannot be stamped")}
	}
	w := t.newWriter()
	if w.err == nil {
		w.replace = &options
		w.target = t.newGeneration(t.store != nil && !w.addsVersions())
		w.target.sizeHint = options.SizeHint
		w.target.begin()
	}
	return w
}

// addsVersions reports whether the snapshot is only built to be compared.
func (w *Writer) addsVersions() bool { return w.stamped() && w.table.state.Load().loaded }

func (w *Writer) commitReplacement(checkpoint []byte) (Summary, error) {
	t, g, last := w.table, w.target, w.table.state.Load()
	next := g.seal()
	c := comparison{before: last.view.reader(), after: next.reader(), latestOnly: w.addsVersions()}
	if g.err != nil {
		return Summary{}, g.err
	}
	c.count()
	summary := Summary{Changed: c.changed, Removed: c.removed, Repeats: g.summary.Repeats, Repeated: g.summary.Repeated}
	rows := last.view.Rows
	guarded := rows >= minGuardedRows || rows >= minEmptiedRows && next.Rows == 0
	switch {
	case c.failure() != nil:
		return summary, c.failure()
	case guarded && float64(c.removed)/float64(rows) > w.replace.MaxShrink:
		return summary, &ShrinkError{Rows: rows, Removed: c.removed, MaxShrink: w.replace.MaxShrink}
	case !c.differs && !w.replace.Always && t.schema.expire == 0:
		t.publish(t.current, last.view, checkpoint, true)
		return summary, nil
	}
	if vet := w.replace.Vet; vet != nil {
		if err := vet(c.after.rowsAt(c.after.present)); err != nil {
			return summary, err
		}
	}
	if c.latestOnly {
		var err error
		g, err = t.writable()
		if err != nil {
			return summary, err
		}
		c.writeVersions(g, w.replace.Stamp)
	} else {
		c.writeTombstones(g)
		g.BaseBytes = g.log.size
	}
	g.err = cmp.Or(g.err, c.failure())
	return summary, t.commit(g, checkpoint)
}

// comparison sets a snapshot against the rows that it is to replace.
type comparison struct {
	before, after *reader
	latestOnly    bool // the snapshot has no times, and the history stays

	changed, removed int64
	absent           int64 // keys, deleted or not, that the snapshot does not mention
	differs          bool
}

func (c *comparison) failure() error { return cmp.Or(c.before.err, c.after.err) }

func (c *comparison) count() {
	if c.before.Keys == 0 {
		c.changed, c.differs = c.after.Rows, c.after.Keys > 0
		return
	}
	c.removed, c.absent = c.before.Rows, c.before.Keys
	for head := range c.after.heads() {
		old := c.findBefore(head.key)
		if old.exists() {
			c.absent--
		}
		if old.live() && head.live() {
			c.removed--
		}
		if !c.same(head, old) {
			c.differs = true
			if head.live() {
				c.changed++
			}
		}
	}
	c.differs = c.differs || c.removed > 0
	if !c.differs && c.before.schema.versioned && !c.latestOnly {
		c.differs = c.before.horizon != c.after.horizon
		c.eachAbsent(func(old record) { c.differs = c.differs || old.time > event.MinTime })
	}
}

func (c *comparison) findBefore(key []byte) record {
	c.before.arena.Reset()
	return c.before.find(key, 0)
}

func (c *comparison) same(head, old record) bool {
	if !c.latestOnly {
		return c.after.sameHistory(head, c.before, old, c.after.horizon)
	}
	head.time = old.time
	return !head.live() && !old.live() || c.after.sameHistory(head, c.before, old, event.MaxTime)
}

func (c *comparison) eachAbsent(visit func(old record)) {
	if c.absent == 0 {
		return
	}
	for old := range c.before.heads() {
		c.after.arena.Reset()
		if head := c.after.find(old.key, 0); !head.exists() {
			visit(old)
		}
	}
}

// writeTombstones marks as deleted the keys that the snapshot removes and then, up
// to the limit, those deleted before. That order forgets the longest deleted first.
func (c *comparison) writeTombstones(g *generation) {
	bury := func(old record) {
		row := Row{Key: old.key, Time: event.MinTime, Deleted: true}
		if g.schema.byColumns {
			row.JSON = c.before.lastBody(old)
		}
		g.arena.Reset()
		g.putRow(row)
	}
	if c.removed > 0 {
		c.eachAbsent(func(old record) {
			if old.live() {
				bury(old)
			}
		})
	}
	if c.before.Keys > c.before.Rows {
		c.eachAbsent(func(old record) {
			if !old.live() && g.Keys-g.Rows < tombstoneLimit(g.Rows) {
				bury(old)
			}
		})
	}
}

// writeVersions adds the difference to the present generation. If the clock has
// gone back, a change takes the time of the version it follows and so still wins.
func (c *comparison) writeVersions(g *generation, stamp event.Time) {
	add := func(row Row, old record) {
		row.Time = stamp
		if old.exists() {
			row.Time = max(stamp, old.time)
		}
		g.arena.Reset()
		g.putRow(row)
	}
	for head := range c.after.heads() {
		if old := c.findBefore(head.key); !c.same(head, old) {
			add(c.after.row(&head), old)
		}
	}
	c.eachAbsent(func(old record) {
		if old.live() {
			add(Row{Key: old.key, Deleted: true}, old)
		}
	})
}
