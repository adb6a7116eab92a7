package features

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/state"
)

// maxScannedEvents is the greatest last_events whose distinct values are simply read for each event.
const maxScannedEvents = leafEvents + spareEvents

// recent is how often each value of a column occurs in a span. It follows the window of
// a distinct with last_events, at the cost of the events that enter and leave.
type recent struct {
	span
	uses      map[string]int
	sizeBytes int
}

// recents keeps the last recent of each such column of the keys whose windows are long. As with
// cuts, no result depends on what it holds.
type recents struct {
	store     *state.Store
	byKey     map[string]map[groupColumn]*recent
	sizeBytes int      // too high, if anything
	scanned   [][]byte // the values of a short window
}

type groupColumn struct {
	group  *group
	column int
}

func newRecents(store *state.Store) *recents {
	return &recents{store: store, byKey: map[string]map[groupColumn]*recent{}}
}

// count returns how many different values there are in a feature's window.
func (rs *recents) count(f *feature) int {
	events, in := f.group.events, f.window.span
	switch {
	case !in.after.before(in.upTo):
		return 0
	case f.LastEvents <= maxScannedEvents || len(events.top) == 0:
		return rs.scan(f)
	}
	r := rs.byKey[string(events.key)][groupColumn{f.group, f.column}]
	overlaps := r != nil && r.after.before(in.upTo) && in.after.before(r.upTo)
	if !overlaps || min(r.after.at, in.after.at) < events.gone {
		r = rs.begin(f)
	}
	rs.cross(f, r, r.upTo, in.upTo, 1)
	rs.cross(f, r, r.after, in.after, -1)
	former := r.span
	r.span = in
	rs.store.OnRollback(func() { r.span = former })

	// The one in use stays whatever its size, or each event would work it out again.
	if rs.sizeBytes-r.sizeBytes > maxTallyBytes {
		rs.byKey = map[string]map[groupColumn]*recent{}
		rs.sizeBytes = 0
		rs.keep(f, r)
	}
	return len(r.uses)
}

func (rs *recents) scan(f *feature) int {
	rs.scanned = rs.scanned[:0]
	f.each(f.window.span, func(_ place, value []byte) {
		isKnown := func(other []byte) bool { return bytes.Equal(other, value) }
		if !slices.ContainsFunc(rs.scanned, isKnown) {
			rs.scanned = append(rs.scanned, value)
		}
	})
	return len(rs.scanned)
}

// begin reads a feature's window.
func (rs *recents) begin(f *feature) *recent {
	r := &recent{span: f.window.span, uses: map[string]int{}}
	f.each(r.span, func(_ place, value []byte) { r.use(string(value), 1) })
	rs.keep(f, r)
	key, id := string(f.group.key), groupColumn{f.group, f.column}
	rs.store.OnRollback(func() { delete(rs.byKey[key], id) })
	return r
}

func (rs *recents) keep(f *feature, r *recent) {
	key := string(f.group.key)
	if rs.byKey[key] == nil {
		rs.byKey[key] = map[groupColumn]*recent{}
	}
	rs.byKey[key][groupColumn{f.group, f.column}] = r
	rs.sizeBytes += len(key) + 4*tallyOverheadBytes + r.sizeBytes
}

// cross counts the events that an end of the span passes. change is for a move forward.
func (rs *recents) cross(f *feature, r *recent, from, to place, change int) {
	if to.before(from) {
		from, to, change = to, from, -change
	}
	f.each(span{from, to}, func(_ place, value []byte) { rs.amend(r, value, change) })
}

// amend can be undone, so that an event which fails costs no reading of a window.
func (rs *recents) amend(r *recent, value []byte, change int) {
	text := string(value)
	rs.sizeBytes -= r.sizeBytes
	r.use(text, change)
	rs.sizeBytes += r.sizeBytes
	rs.store.OnRollback(func() { r.use(text, -change) })
}

func (r *recent) use(value string, change int) {
	before := r.uses[value]
	r.uses[value] = before + change
	if before == 0 {
		r.sizeBytes += len(value) + tallyOverheadBytes
	}
	if before+change == 0 {
		r.sizeBytes -= len(value) + tallyOverheadBytes
		delete(r.uses, value)
	}
}

// note is told of every event that enters or leaves a group's series, since it may be in a span that has been read.
func (rs *recents) note(g *group, p place, columns []byte, change int) {
	if g.counter < 0 {
		return
	}
	for id, r := range rs.byKey[string(g.key)] {
		value := column(columns, id.column)
		if id.group == g && value != nil && r.after.before(p) && !r.upTo.before(p) {
			rs.amend(r, value, change)
		}
	}
}

func (rs *recents) forget(key []byte) { delete(rs.byKey, string(key)) }
