package features

import (
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// Tracker is the state of one query. An event is first counted or recalled, which loads its
// key. Its aggregates are then worked out as they are asked for, until Store.
type Tracker struct {
	in     *instance
	prefix string

	// These belong to the current event.
	changed bool
	looked  bool
	answer  []byte   // all its aggregates as an object, where results may be revised
	values  [][]byte // by aggregate; nil until it is asked for
}

func newTracker(root *instance, q *Query, p plan, w workspace) *Tracker {
	in := &instance{
		Step: &q.step, ctx: root.ctx, workspace: w,
		clock: root.clock, forgotten: root.forgotten, row: row{operands: make([][]byte, len(q.step.set))},
	}
	in.adopt(p)
	in.features = in.pooledFeatures(p, q.wanted)
	return &Tracker{in: in, prefix: q.prefix, values: make([][]byte, len(in.features))}
}

func (t *Tracker) load(e *event.Event, reading []byte, at event.Time) {
	n := cutNote(reading)
	t.in.readRow(e, n, at)
	t.in.loadHeadAt(n.key, n.head)
	t.changed = false
	t.looked = false
	t.answer = nil
	clear(t.values)
}

// Count gives an event its place, from what Query.Read has returned.
func (t *Tracker) Count(e *event.Event, reading []byte, a Arrival) {
	t.load(e, reading, a.At)
	t.in.count(e, nil, a.Horizon)
	t.changed = true
}

// AppendPlaces follows Count, for an event that is to be answered later.
func (t *Tracker) AppendPlaces(dst []byte) []byte {
	places, _ := t.in.appendPlaces(dst, event.NoTime) // with no ids, it is due at its own time
	return places
}

// Recall is Count for such an event. The places may include those of other trackers.
func (t *Tracker) Recall(e *event.Event, reading, places []byte, at event.Time) {
	t.load(e, reading, at)
	t.in.recall(places, at)
	for _, g := range t.in.groups {
		if g.current == endOf(at) && e.Change == event.Insert { // an edit has added it since
			g.addOnce(&t.in.row, nil)
			t.in.touch(at)
			t.changed = true
		}
	}
}

// Uncount follows Recall, for an event that has failed.
func (t *Tracker) Uncount() {
	t.in.removeCurrent()
	t.changed = true
}

// Store ends the visit to an event's key.
func (t *Tracker) Store() {
	if t.changed {
		t.in.storeHead()
	}
}

// HasAny reports whether the tracker has one of some groups.
func (t *Tracker) HasAny(groups []uint64) bool {
	return slices.ContainsFunc(t.in.groups, func(g *group) bool { return slices.Contains(groups, g.Number) })
}

// Fill counts an earlier event, or a row of history, in some groups alone. Rows come first.
func (t *Tracker) Fill(groups []uint64, e *event.Event, reading []byte, at event.Time, isRow bool) {
	in := t.in
	t.load(e, reading, at)
	if isRow {
		in.row.tag = in.tagOfHistory(e, nil)
	}
	for _, g := range in.groups {
		switch {
		case !slices.Contains(groups, g.Number):
		case isRow:
			g.addHistory(&in.row, 1)
		case e.Change == event.Retraction:
			g.retract(&in.row)
		default:
			g.addOnce(&in.row, nil)
		}
	}
	if at == event.MinTime {
		at = in.ctx.Now
	}
	in.touch(at)
	in.storeHead()
}

// Settle comes before any aggregate of an event is asked for.
func (t *Tracker) Settle(e *event.Event) {
	if t.in.reviser != nil {
		t.answer = t.in.answerResult(e, false)
		t.looked = true
		t.changed = true
	}
}

func (t *Tracker) look() {
	if t.looked {
		return
	}
	for _, g := range t.in.groups {
		g.look(g.current, span{})
	}
	t.looked = true
}

// Value returns one of the query's aggregates as JSON, which lasts until the next event.
func (t *Tracker) Value(aggregate int) []byte {
	if t.values[aggregate] != nil {
		return t.values[aggregate]
	}
	f := &t.in.features[aggregate]
	value := event.Null
	if t.answer == nil {
		t.look()
		value = t.in.arena.Keep(f.appendResult(t.in.arena.Tail()))
	} else if stored := event.Member(t.answer, f.Name); stored != nil {
		value = stored
	}
	t.values[aggregate] = value
	return value
}

// Roughly is like Value, as aggregate.Summary.Roughly is like AppendJSON.
func (t *Tracker) Roughly(aggregate int) (value float64, ok bool) {
	if t.answer != nil {
		return 0, false
	}
	t.look()
	f := &t.in.features[aggregate]
	return f.window.fold.summaries[f.column].Roughly(f.Function)
}

// Window is the times that an aggregate has looked at: after one, and up to another.
type Window struct {
	After, UpTo event.Time
	// Group is the number of the group that has it.
	Group uint64
	// MaxGap is the longest pause after a history that is not taken for a gap.
	MaxGap time.Duration
	// Pruned says that some of its events have been let go.
	Pruned bool
}

// Window returns that of one of the query's aggregates.
func (t *Tracker) Window(aggregate int) Window {
	t.look()
	f := &t.in.features[aggregate]
	w := f.window
	return Window{After: w.span.after.at, UpTo: w.span.upTo.at, Group: f.group.Number, MaxGap: t.in.maxGap(f.group), Pruned: f.group.hasPruned(w)}
}

// IsClearOf reports that no window of an event of some time reaches back to another time, or to what has been let go.
func (t *Tracker) IsClearOf(at, other event.Time) bool {
	for _, g := range t.in.groups {
		start := at.Add(-g.reach)
		if start < g.events.gone || start < other || g.endless && other != event.NoTime {
			return false
		}
	}
	return true
}

// sweep deletes some of what a key has of groups that are gone, and reports whether that was all.
func (t *Tracker) sweep(key []byte) (done bool) {
	in := t.in
	in.loadHead(key)
	if len(in.retired) == 0 {
		return true
	}
	for _, number := range in.retired {
		if !in.deletePieces(groupPrefix(number), maxDeletedPieces) {
			return false
		}
	}
	if !slices.ContainsFunc(in.groups, func(g *group) bool { return g.lastRank > 0 }) {
		in.space.Delete(key, headPiece)
		return true
	}
	in.touch(in.latest) // the group that is gone may have been the one that kept the key for ever
	in.storeHead()
	return true
}
