package memtable

import (
	"bytes"
	"math"
	"slices"

	"example.com/garnish/internal/base/keysort"
)

// minSweep is the fewest removed entries that are worth a pass over the order.
const minSweep = 1 << 10

// An order lists all of a table's entries by key, whatever their hashes. New ones are
// only appended, and are sorted together once one of them is needed. That makes a run.
// Runs are merged so that there are few.
//
// A removed entry keeps its place, and its memory, until the order next comes across it.
type order struct {
	table     *Table
	ids       []ID // the runs, with gaps before them, and then the unsorted entries
	runs      []run
	unsorted  int    // where those start
	leastWord uint64 // none of them starts with a smaller one
	removed   int
	spare     []ID
}

type run struct {
	from, to int
	sealed   bool // later runs are not merged into it
}

func (r run) length() int { return r.to - r.from }

// ordered returns the table's order, which it makes if there is none.
func (t *Table) ordered() *order {
	if t.order == nil {
		t.order = &order{table: t, leastWord: math.MaxUint64}
		for id := None + 1; id < t.end; id++ {
			if left := t.At(id).left; left != removed && left != free {
				t.order.add(id, t.keyOf(id))
			}
		}
	}
	return t.order
}

// Unorder spares later changes the cost of an order, until Min or Seek needs one again.
func (t *Table) Unorder() {
	if t.order != nil {
		t.order.sweep()
		t.order = nil
	}
}

// LeastWord returns a word that is not above the keysort.Word of any key.
func (t *Table) LeastWord() uint64 {
	o := t.ordered()
	if first := o.firstSorted(); first != None {
		return min(o.leastWord, keysort.Word(t.keyOf(first)))
	}
	return o.leastWord
}

// Min returns the entry with the least key, or None. It may also give None, or another
// entry, if the keysort.Word of that key is above limit.
func (t *Table) Min(limit uint64) ID {
	o := t.ordered()
	first := o.firstSorted()
	if first != None {
		limit = min(limit, keysort.Word(t.keyOf(first)))
	}
	if o.unsorted == len(o.ids) || o.leastWord > limit {
		return first
	}
	o.sort()
	return o.firstSorted()
}

// Seek returns the first entry whose key is not less than from, or None.
func (t *Table) Seek(from []byte) (first ID) {
	o := t.ordered()
	if o.unsorted < len(o.ids) {
		o.sort()
	}
	o.trimRuns()
	for _, r := range o.runs {
		ids := o.ids[r.from:r.to]
		at, _ := slices.BinarySearchFunc(ids, from, func(id ID, from []byte) int { return bytes.Compare(t.keyOf(id), from) })
		for at < len(ids) && t.At(ids[at]).left == removed {
			at++
		}
		if at < len(ids) && (first == None || o.compare(ids[at], first) < 0) {
			first = ids[at]
		}
	}
	return first
}

// Presort sorts the new entries if there are so many, which bounds what the next Seek has to do.
// That leaves a run for each time, so it suits a table that is flushed before long.
func (t *Table) Presort(minEntries int) {
	o := t.ordered()
	if len(o.ids)-o.unsorted < minEntries {
		return
	}
	o.sort()
	if last := len(o.runs) - 1; last >= 0 {
		o.runs[last].sealed = true
	}
}

func (o *order) compare(a, b ID) int { return bytes.Compare(o.table.keyOf(a), o.table.keyOf(b)) }

func (o *order) add(id ID, key []byte) {
	o.ids = append(o.ids, id)
	o.leastWord = min(o.leastWord, keysort.Word(key))
}

func (o *order) firstSorted() (first ID) {
	o.trimRuns()
	for _, r := range o.runs {
		if id := o.ids[r.from]; first == None || o.compare(id, first) < 0 {
			first = id
		}
	}
	return first
}

// trimRuns leaves each run starting with an entry that is in the table.
func (o *order) trimRuns() {
	for i := len(o.runs) - 1; i >= 0 && o.removed > 0; i-- {
		r := &o.runs[i]
		for r.from < r.to && o.drop(o.ids[r.from]) {
			r.from++
			o.table.warmRun(o.ids[r.from:r.to])
		}
		if r.from == r.to {
			o.runs = slices.Delete(o.runs, i, i+1)
		}
	}
}

// drop releases an entry if it has been removed, and reports whether it had.
func (o *order) drop(id ID) bool {
	if o.removed == 0 || o.table.At(id).left != removed {
		return false
	}
	o.table.release(id)
	o.removed--
	return true
}

func (o *order) noteRemoval() {
	o.removed++
	if o.removed >= minSweep && o.removed > o.table.count {
		o.sweep()
	}
}

// sweep closes the gaps, and drops every removed entry.
func (o *order) sweep() {
	kept := o.ids[:0]
	keep := func(ids []ID) {
		for _, id := range ids {
			if !o.drop(id) {
				kept = append(kept, id)
			}
		}
	}
	for i, r := range o.runs {
		from := len(kept)
		keep(o.ids[r.from:r.to])
		o.runs[i] = run{from: from, to: len(kept), sealed: r.sealed}
	}
	o.runs = slices.DeleteFunc(o.runs, func(r run) bool { return r.length() == 0 })
	unsorted := len(kept)
	keep(o.ids[o.unsorted:])
	o.ids = kept
	o.unsorted = unsorted
}

// sort makes runs of the unsorted entries.
func (o *order) sort() {
	if gaps := len(o.ids) - o.table.count - o.removed; gaps > len(o.ids)/2 {
		o.sweep()
	}
	from := o.unsorted
	for piece := range slices.Chunk(slices.DeleteFunc(o.ids[from:], o.drop), o.table.sortLimit()) {
		o.table.sort(piece)
		o.addRun(run{from: from, to: from + len(piece)})
		from += len(piece)
	}
	o.unsorted = 0
	if len(o.runs) > 0 {
		o.unsorted = o.runs[len(o.runs)-1].to
	}
	o.ids = o.ids[:o.unsorted]
	o.leastWord = math.MaxUint64
}

func (o *order) addRun(r run) {
	o.runs = append(o.runs, r)
	for joined := true; joined && len(o.runs) > 1; {
		joined = o.joinLastRuns()
	}
}

// joinLastRuns does so if that is free, or if the two are of about one size.
func (o *order) joinLastRuns() bool {
	last := len(o.runs) - 1
	older, newer := &o.runs[last-1], o.runs[last]
	switch {
	case o.compare(o.ids[older.to-1], o.ids[newer.from]) <= 0:
		copy(o.ids[older.to:], o.ids[newer.from:newer.to])
	case !older.sealed && older.length() <= 2*newer.length():
		o.spare = append(o.spare[:0], o.ids[older.from:older.to]...)
		o.merge(o.ids[:older.from], o.spare, o.ids[newer.from:newer.to])
	default:
		return false
	}
	older.to += newer.length()
	o.runs = o.runs[:last]
	return true
}

// merge appends two runs to dst, whose capacity may hold the second after room for the first.
func (o *order) merge(dst, a, b []ID) {
	for len(a) > 0 && len(b) > 0 {
		if o.compare(a[0], b[0]) <= 0 {
			dst, a = append(dst, a[0]), a[1:]
		} else {
			dst, b = append(dst, b[0]), b[1:]
		}
	}
	_ = append(append(dst, a...), b...)
}
