package table

import (
	"cmp"
	"iter"

	"example.com/garnish/internal/data/event"
)

// Changed leaves out answers that only expired as the horizon moved. Each key is
// valid until the next. A read error ends the iteration and fails every later lookup.
func (v *view) Changed(index int, since View) (keys iter.Seq[[]byte], cost int64, known bool) {
	ix := &v.schema.indexes[index]
	earlier, cost, known := v.comparableTo(since)
	if !known || earlier != v && ix.match != Exact {
		return func(func([]byte) bool) {}, 0, false
	}
	return func(yield func([]byte) bool) {
		var columns []byte
		v.eachChange(earlier, ix.isPrimary(), func(key, row []byte) bool {
			if ix.isPrimary() {
				return yield(key)
			}
			if len(row) == 0 {
				return true
			}
			var ok bool
			columns, ok = event.AppendKeyIn(columns[:0], row, ix.columns, ix.normalize)
			return !ok || yield(columns)
		})
	}, cost, true
}

// comparableTo reports whether eachChange can tell all that has changed since a view, and at what cost.
func (v *view) comparableTo(since View) (earlier *view, cost int64, ok bool) {
	earlier, ok = since.(*view)
	switch {
	case !ok || earlier != v && earlier.isOverdueAt(v.present):
		return nil, 0, false
	case earlier.log == v.log:
		return earlier, v.Records - earlier.Records, true
	}
	return earlier, v.Versions + earlier.Versions, true
}

// eachChange visits the rows that are in force at some time in only one of two views.
// A row may be empty, and with keysOnly each is.
func (v *view) eachChange(earlier *view, keysOnly bool, visit func(key, row []byte) bool) {
	d := difference{before: earlier.reader(), after: v.reader(), keysOnly: keysOnly, visit: visit}
	if earlier.log == v.log {
		d.betweenMarks()
	} else {
		d.acrossGenerations()
	}
	if err := cmp.Or(d.before.err, d.after.err); err != nil {
		v.failure.Store(&err)
	}
}

// difference is the work of eachChange.
type difference struct {
	before, after *reader
	keysOnly      bool
	visit         func(key, row []byte) bool
}

func (d *difference) betweenMarks() {
	for row := range d.after.records(d.before.mark, d.after.mark) {
		if row.isStoredRow() && !d.visitWritten(row) {
			return
		}
	}
}

// visitWritten visits a row, and those that it has ended or uncovered.
func (d *difference) visitWritten(row *record) bool {
	if d.keysOnly {
		return d.visit(row.key, nil)
	}
	d.before.arena.Reset()
	ended := d.before.inForce(d.before.find(row.key, 0), row.time)
	if !d.visit(row.key, row.body) || ended.exists() && !d.visit(row.key, d.before.lastBody(ended)) {
		return false
	}
	if !row.isWithdrawal() {
		return true
	}
	uncovered := d.after.inForce(d.after.find(row.key, 0), row.time)
	return d.visit(row.key, d.after.body(&uncovered))
}

func (d *difference) acrossGenerations() {
	for head := range d.after.heads() {
		d.before.arena.Reset()
		old := d.before.find(head.key, 0)
		if d.after.sameHistory(head, d.before, old, min(d.before.horizon, d.after.horizon)) {
			continue
		}
		if !d.visitHistory(d.after, head) || !d.keysOnly && !d.visitHistory(d.before, old) {
			return
		}
	}
	for old := range d.before.heads() {
		d.after.arena.Reset()
		if head := d.after.find(old.key, 0); !head.exists() && !d.visitHistory(d.before, old) {
			return
		}
	}
}

func (d *difference) visitHistory(r *reader, head record) bool {
	if d.keysOnly {
		return d.visit(head.key, nil)
	}
	for version := range r.versions(head) {
		if !d.visit(head.key, r.body(&version)) {
			return false
		}
	}
	return true
}
