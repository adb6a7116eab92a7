package table

import (
	"cmp"
	"iter"

	"example.com/garnish/internal/data/event"
)

// Changed leaves out answers that only expired as the horizon moved. Each key is
// valid until the next. A read error ends the iteration and fails every later lookup.
func (v *view) Changed(index int, since View) (keys iter.Seq[[]byte], cost int64, known bool) {
	earlier, ok := since.(*view)
	ix := &v.schema.indexes[index]
	if !ok || earlier != v && (ix.match != Exact || earlier.isOverdueAt(v.present)) {
		return func(func([]byte) bool) {}, 0, false
	}
	walk, cost := (*difference).acrossGenerations, v.Versions+earlier.Versions
	if earlier.log == v.log {
		walk, cost = (*difference).betweenMarks, v.Records-earlier.Records
	}
	return func(yield func([]byte) bool) {
		d := difference{index: ix, before: earlier.reader(), after: v.reader(), yield: yield}
		walk(&d)
		if err := cmp.Or(d.before.err, d.after.err); err != nil {
			v.failure.Store(&err)
		}
	}, cost, true
}

// difference finds the keys of an exact index that two views may answer differently.
type difference struct {
	index         *index
	before, after *reader
	yield         func([]byte) bool
	key           []byte
}

func (d *difference) betweenMarks() {
	for row := range d.after.records(d.before.mark, d.after.mark) {
		if !row.isStoredRow() {
			continue
		}
		if d.index.isPrimary() {
			if !d.yield(row.key) {
				return
			}
			continue
		}
		d.before.arena.Reset()
		ended := d.before.inForce(d.before.find(row.key, 0), row.time)
		if !d.yieldColumns(row.body) || !d.yieldColumns(d.before.lastBody(ended)) {
			return
		}
		if row.isWithdrawal() {
			uncovered := d.after.inForce(d.after.find(row.key, 0), row.time)
			if !d.yieldColumns(d.after.body(&uncovered)) {
				return
			}
		}
	}
}

func (d *difference) acrossGenerations() {
	for head := range d.after.heads() {
		d.before.arena.Reset()
		old := d.before.find(head.key, 0)
		if d.after.sameHistory(head, d.before, old, min(d.before.horizon, d.after.horizon)) {
			continue
		}
		if !d.yieldHistory(d.after, head) || !d.index.isPrimary() && !d.yieldHistory(d.before, old) {
			return
		}
	}
	for old := range d.before.heads() {
		d.after.arena.Reset()
		if head := d.after.find(old.key, 0); !head.exists() && !d.yieldHistory(d.before, old) {
			return
		}
	}
}

func (d *difference) yieldHistory(r *reader, version record) bool {
	if d.index.isPrimary() {
		return d.yield(version.key)
	}
	for ; version.exists(); version = r.read(version.older) {
		if !d.yieldColumns(r.body(&version)) {
			return false
		}
	}
	return true
}

func (d *difference) yieldColumns(row []byte) bool {
	if len(row) == 0 {
		return true
	}
	var ok bool
	d.key, ok = event.AppendKeyIn(d.key[:0], row, d.index.columns, d.index.normalize)
	return !ok || d.yield(d.key)
}
