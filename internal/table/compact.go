package table

import (
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
)

// tombstoneLimit is how many deleted keys a table of so many rows is sure to
// remember. Beyond it, the longest deleted become unknown.
func tombstoneLimit(rows int64) int64 { return max(rows, 1<<16) }

// wasteful reports whether compacting would pay for itself.
func (v *view) wasteful() bool {
	const minBytes = 64 << 10
	grown := v.mark > 2*v.BaseBytes
	expiring := v.schema.retain > 0 && v.Versions > v.Keys && grown
	manyDeleted := !v.schema.versioned && v.Keys-v.Rows > 2*tombstoneLimit(v.Rows)
	manyPassing := v.PassingBytes > 2*recentBytes && v.DeadBytes+v.PassingBytes > v.mark/2
	forgetting := !v.Lagging && (manyDeleted || manyPassing)
	return v.mark > minBytes && (v.DeadBytes > v.mark/2 || expiring || forgetting)
}

// Rekey commits every row, with its history, under the key that rekey returns for
// its own. No writer may be open.
func (t *Table) Rekey(rekey func(key []byte) []byte, checkpoint []byte) error {
	g, v, err := t.compact(t.state.Load().view, rekey)
	if err != nil {
		return t.schema.describe(err)
	}
	t.publish(g, v, checkpoint, true)
	return nil
}

// compact copies what a view can still answer with into a new generation, and
// returns that with its view. rekey, if not nil, gives each key another.
func (t *Table) compact(v *view, rekey func([]byte) []byte) (*generation, *view, error) {
	g := t.newGeneration(t.store != nil)
	old := v.reader()
	g.Greatest, g.Expired, g.plausible = v.Greatest, v.horizon, event.MinTime
	g.present, g.Lagging = v.present, v.Lagging
	if wanted := uint64(min(v.Entries, v.Keys*int64(1+len(t.schema.secondary))+v.Notes)) * 2; wanted > g.slots.count && g.err == nil {
		g.err = g.allocateSlots(wanted*2/3, wanted)
	}
	forgetBefore := old.oldestTombstoneKept()
	put := func(version *record) {
		row := old.row(version)
		if rekey != nil {
			row.Key = rekey(row.Key)
		}
		g.putRow(row)
	}
	var history []int64
	for head := range old.heads() {
		if g.err != nil {
			break
		}
		if head.is(isDeleted) && head.offset < forgetBefore {
			continue
		}
		g.arena.Reset()
		history = old.appendRetained(history[:0], head)
		for _, offset := range slices.Backward(history) {
			version := old.read(offset).asVersionOf(head.key)
			put(&version)
		}
		put(&head)
	}
	g.copyNotes(old)
	g.BaseBytes = g.log.size
	compacted := g.seal()
	if err := cmp.Or(old.err, g.err); err != nil {
		t.discard(g)
		return nil, nil, err
	}
	return g, compacted, nil
}

func (r *reader) row(version *record) Row {
	return Row{Key: version.key, JSON: r.body(version), Time: version.time, Until: version.until, Origin: version.origin, Deleted: version.is(isDeleted)}
}

// appendRetained appends the offsets of the versions before this one, back to the
// last live row at or before the horizon.
func (r *reader) appendRetained(offsets []int64, head record) []int64 {
	for version := range r.versions(head) {
		if version.offset != head.offset {
			offsets = append(offsets, version.offset)
		}
		if version.time <= r.horizon && version.live() {
			break
		}
	}
	return offsets
}

// oldestTombstoneKept returns the offset before which deleted keys are forgotten.
func (r *reader) oldestTombstoneKept() int64 {
	excess := r.Keys - r.Rows - tombstoneLimit(r.Rows)
	if r.schema.versioned || r.Lagging || excess <= 0 {
		return 0
	}
	for rec := range r.records(logStart, r.mark) {
		if rec.is(isDeleted) && !rec.is(isPosting) && r.find(rec.key, 0).offset == rec.offset {
			excess--
			if excess < 0 {
				return rec.offset
			}
		}
	}
	return 0
}
