package features

import (
	"slices"
	"sort"

	"example.com/garnish/internal/state"
)

const (
	mostTallyBytes = 4 << 20
	// tallyOverheadBytes covers a tally, or one of its values, beside its text.
	tallyOverheadBytes = 128
)

// tally is the different values of a column in a span that starts at a reset.
type tally struct {
	span
	firsts    map[string]place // where each value first occurs
	order     []place          // the same places, sorted
	sizeBytes int
}

func newTally(after place) *tally {
	return &tally{span: span{after, after}, firsts: map[string]place{}}
}

func (t *tally) add(p place, value []byte) {
	first, known := t.firsts[string(value)]
	switch {
	case !known:
		t.sizeBytes += len(value) + tallyOverheadBytes
	case p.before(first):
		i := t.count(first) - 1
		t.order = slices.Delete(t.order, i, i+1)
	default:
		return
	}
	t.firsts[string(value)], t.order = p, slices.Insert(t.order, t.count(p), p)
}

// count returns how many values have occurred up to a place in the span.
func (t *tally) count(upTo place) int {
	return sort.Search(len(t.order), func(i int) bool { return upTo.before(t.order[i]) })
}

// extend reads the events between the span's end and a new one.
func (t *tally) extend(f *feature, upTo place) {
	if t.upTo.before(upTo) {
		f.each(span{t.upTo, upTo}, t.add)
		t.upTo = upTo
	}
}

// tallies keeps the last tally of each distinct of the keys that have trees. As
// with cuts, no result depends on what it holds.
type tallies struct {
	store     *state.Store
	byKey     map[string]map[*distinct]*tally
	sizeBytes int // too high, if anything
	clear     func()
}

func newTallies(store *state.Store) *tallies {
	ts := &tallies{store: store}
	ts.clear = func() { ts.byKey, ts.sizeBytes = map[string]map[*distinct]*tally{}, 0 }
	ts.clear()
	return ts
}

// count returns the answer for a feature's window.
func (ts *tallies) count(key []byte, f *feature) int {
	ts.store.OnRollback(ts.clear)
	in := f.window.span
	t := ts.byKey[string(key)][f.distinct]
	if t == nil || t.after != in.after {
		t = newTally(in.after)
		ts.keep(key, f.distinct, t)
	}
	before := t.sizeBytes
	t.extend(f, in.upTo)
	// The one in use stays whatever its size, or each event would work it out again.
	if ts.sizeBytes += t.sizeBytes - before; ts.sizeBytes-t.sizeBytes > mostTallyBytes {
		ts.clear()
		ts.keep(key, f.distinct, t)
	}
	return t.count(in.upTo)
}

func (ts *tallies) keep(key []byte, d *distinct, t *tally) {
	if ts.byKey[string(key)] == nil {
		ts.byKey[string(key)] = map[*distinct]*tally{}
	}
	ts.byKey[string(key)][d] = t
	ts.sizeBytes += len(key) + 4*tallyOverheadBytes + t.sizeBytes
}

// add is told of every event, since one may fall into a span that has been read.
func (ts *tallies) add(key []byte, d *distinct, p place, value []byte) {
	if t := ts.byKey[string(key)][d]; t != nil && t.after.before(p) && !t.upTo.before(p) {
		ts.store.OnRollback(ts.clear)
		before := t.sizeBytes
		t.add(p, value)
		ts.sizeBytes += t.sizeBytes - before
	}
}

func (ts *tallies) forget(key []byte) { delete(ts.byKey, string(key)) }
