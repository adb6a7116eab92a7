package features

import (
	"slices"
	"sort"

	"example.com/garnish/internal/state"
)

const (
	maxTallyBytes = 4 << 20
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

// readTally reads the events in a feature's window.
func readTally(f *feature) *tally {
	t := &tally{span: f.window.span, firsts: map[string]place{}}
	if t.after.before(t.upTo) {
		f.each(t.span, func(p place, value []byte) { t.add(p, value) })
	} else {
		t.upTo = t.after
	}
	return t
}

// add reports where the value first occurred before, if it changes that.
func (t *tally) add(p place, value []byte) (former place, changed bool) {
	former, known := t.firsts[string(value)]
	if !known {
		former = afterAll
	}
	changed = p.before(former)
	if changed {
		t.move(string(value), former, p)
	}
	return former, changed
}

// move changes where a value first occurs. afterAll stands for nowhere.
func (t *tally) move(value string, from, to place) {
	if from != afterAll {
		i := t.count(from) - 1
		t.order = slices.Delete(t.order, i, i+1)
		t.sizeBytes -= len(value) + tallyOverheadBytes
		delete(t.firsts, value)
	}
	if to != afterAll {
		t.order = slices.Insert(t.order, t.count(to), to)
		t.sizeBytes += len(value) + tallyOverheadBytes
		t.firsts[value] = to
	}
}

// count returns how many values have occurred up to a place in the span.
func (t *tally) count(upTo place) int {
	return sort.Search(len(t.order), func(i int) bool { return upTo.before(t.order[i]) })
}

// tallies keeps the last tally of each distinct of the keys that have trees. As
// with cuts, no result depends on what it holds.
type tallies struct {
	store     *state.Store
	byKey     map[string]map[*distinct]*tally
	sizeBytes int // too high, if anything
}

func newTallies(store *state.Store) *tallies {
	return &tallies{store: store, byKey: map[string]map[*distinct]*tally{}}
}

// count returns the answer for a feature's window.
func (ts *tallies) count(key []byte, f *feature) int {
	in := f.window.span
	t := ts.byKey[string(key)][f.distinct]
	if t == nil || t.after != in.after {
		t = ts.read(key, f)
	} else if former := t.upTo; former.before(in.upTo) {
		f.each(span{former, in.upTo}, func(p place, value []byte) { ts.amend(t, p, value) })
		t.upTo = in.upTo
		ts.store.OnRollback(func() { t.upTo = former })
	}
	// The one in use stays whatever its size, or each event would work it out again.
	if ts.sizeBytes-t.sizeBytes > maxTallyBytes {
		ts.byKey = map[string]map[*distinct]*tally{}
		ts.sizeBytes = 0
		ts.keep(key, f.distinct, t)
	}
	return t.count(in.upTo)
}

func (ts *tallies) read(key []byte, f *feature) *tally {
	t := readTally(f)
	ts.keep(key, f.distinct, t)
	name := string(key)
	d := f.distinct
	ts.store.OnRollback(func() { delete(ts.byKey[name], d) })
	return t
}

// amend can be undone, so that an event which fails costs no tally.
func (ts *tallies) amend(t *tally, p place, value []byte) {
	before := t.sizeBytes
	if former, changed := t.add(p, value); changed {
		text := string(value)
		ts.store.OnRollback(func() { t.move(text, p, former) })
		ts.sizeBytes += t.sizeBytes - before
	}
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
		ts.amend(t, p, value)
	}
}

func (ts *tallies) forget(key []byte) { delete(ts.byKey, string(key)) }
