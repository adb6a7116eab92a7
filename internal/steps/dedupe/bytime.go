package dedupe

import (
	"math/bits"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// maxEntriesAtOnce bounds what is freed or moved between two chances to commit.
const maxEntriesAtOnce = 256

// A grid cuts time into buckets of one width, a power of two. Its queue has an entry
// for each bucket and key, with the key's spans there.
type grid struct {
	queue *state.Timers
	mask  event.Time // the width less one
}

// bucketOf returns the time that the entries of a time's bucket have in the queue.
func (g grid) bucketOf(at event.Time) event.Time { return min(at|g.mask, event.MaxTime-1) }

// times returns all the times of a time's bucket.
func (g grid) times(at event.Time) span { return span{at &^ g.mask, at | g.mask} }

// read appends the spans that a key has in a time's bucket.
func (g grid) read(spans []span, key []byte, at event.Time) []span {
	stored, _ := g.queue.Get(g.bucketOf(at), key, nil)
	return readBucket(spans, stored, g.times(at))
}

// readAll appends all the spans of a key. Finding the next bucket that has any entry
// costs many lookups, so the few after it are tried as well.
func (g grid) readAll(spans []span, key []byte) []span {
	const bucketsInARow = 16
	for at, found := g.queue.NextFrom(event.NoTime); found; at, found = g.queue.NextFrom(at) {
		for range bucketsInARow {
			spans = g.read(spans, key, at)
			last := g.times(at).to
			if last == event.MaxTime {
				return spans
			}
			at = last + 1
		}
	}
	return spans
}

// levelFor returns the level of the narrowest grid whose buckets are at least so wide.
func levelFor(width uint64) int { return min(bits.Len64(max(width, 1)-1), gridLevels-1) }

// byTime keeps spans in the buckets that they lie in. Buckets are at least reach wide,
// so an event looks in at most three, and each holds at most two spans.
//
// A span that is wider than those buckets, or is in a wider grid since before an edit,
// stays in that wider grid until it expires. Cutting it up could take any number of entries.
type byTime struct {
	ctx     *operator.Context
	reach   time.Duration
	current grid
	others  []grid     // those that may have entries
	horizon event.Time // by which spans were last freed

	own, spans []span // own has what isNear found in the event's bucket
	stored     []byte
}

func newByTime(ctx *operator.Context, reach time.Duration) *byTime {
	m := &byTime{ctx: ctx, reach: reach, horizon: ctx.Horizon}
	m.current = m.gridAt(levelFor(uint64(reach)))
	for _, name := range ctx.Space.Queues() {
		if level := int(name) - firstGridQueue; 0 <= level && level < gridLevels {
			m.use(m.gridAt(level))
		}
	}
	return m
}

func (m *byTime) gridAt(level int) grid {
	return grid{m.ctx.Space.Timers(firstGridQueue + byte(level)), 1<<level - 1}
}

func (m *byTime) use(g grid) {
	if g != m.current && !slices.Contains(m.others, g) {
		m.others = append(m.others, g)
	}
}

func (m *byTime) warm(e *event.Event) {
	at := e.Time
	if at == event.NoTime {
		at = m.ctx.Now
	}
	key := keyclock.HeldKey(e)
	g := m.current
	g.queue.Warm(g.bucketOf(at), key, nil)
	if before := at.Add(1 - m.reach); before < g.times(at).from {
		g.queue.Warm(g.bucketOf(before), key, nil)
	}
}

func (m *byTime) isNear(key []byte, visit keyclock.Visit) bool {
	at := visit.Time
	near := instant(at).widened(m.reach)
	m.own = m.current.read(m.own[:0], key, at)
	if slices.ContainsFunc(m.own, near.overlaps) {
		return true
	}
	bucket := m.current.times(at)
	if near.from < bucket.from && m.hasAny(m.current, key, span{near.from, bucket.from - 1}) {
		return true
	}
	if near.to > bucket.to && m.hasAny(m.current, key, span{bucket.to + 1, near.to}) {
		return true
	}
	return slices.ContainsFunc(m.others, func(g grid) bool { return m.hasAny(g, key, near) })
}

// hasAny reports whether a grid has a span of a key that overlaps some times.
func (m *byTime) hasAny(g grid, key []byte, times span) bool {
	for at := times.from; ; at = g.times(at).to + 1 {
		m.spans = g.read(m.spans[:0], key, at)
		if slices.ContainsFunc(m.spans, times.overlaps) {
			return true
		}
		if g.times(at).to >= times.to {
			return false
		}
	}
}

func (m *byTime) remember(key []byte, at event.Time) {
	covered := slices.ContainsFunc(m.own, instant(at).overlaps)
	if !covered {
		m.write(m.current, key, insertSpan(m.own, instant(at), m.reach))
	}
}

// write stores the spans of one bucket.
func (m *byTime) write(g grid, key []byte, spans []span) {
	at := spans[0].from
	m.stored = appendBucket(m.stored[:0], spans, g.times(at).from)
	g.queue.Set(g.bucketOf(at), key, nil, m.stored)
	m.own = spans
}

// add takes over a span of any length.
func (m *byTime) add(key []byte, s span) {
	g := m.current
	if length := uint64(s.to - s.from); length > uint64(g.mask) {
		g = m.gridAt(levelFor(length))
		m.use(g)
	}
	for {
		part := span{s.from, min(s.to, g.times(s.from).to)}
		m.write(g, key, insertSpan(g.read(m.own[:0], key, part.from), part, m.reach))
		if part.to == s.to {
			return
		}
		s.from = part.to + 1
	}
}

// free lets go of some entries that no event from the horizon on can be near, and reports
// whether there were any. State that no run will open again needs no freeing.
func (m *byTime) free() (worked bool) {
	if m.ctx.Horizon == event.MaxTime {
		return false
	}
	m.horizon = m.ctx.Horizon
	if m.freeGrid(m.current) {
		return true
	}
	for i, g := range m.others {
		if g.queue.Next() == event.MaxTime {
			m.others = slices.Delete(m.others, i, i+1)
			return true
		}
		if m.freeGrid(g) {
			return true
		}
	}
	return false
}

func (m *byTime) freeGrid(g grid) (worked bool) {
	until := m.horizon.Add(-m.reach)
	if g.queue.Next() > until {
		return false
	}
	for range maxEntriesAtOnce {
		entry, ok := g.queue.Pop(until)
		if !ok {
			break
		}
		worked = true
		m.spans = readBucket(m.spans[:0], entry.Payload, g.times(entry.At))
		for _, s := range m.spans {
			m.ctx.Freed = max(m.ctx.Freed, s.to.Add(m.reach))
		}
	}
	return worked
}

// all returns the spans of a key that still matter.
func (m *byTime) all(key []byte) (spans []span) {
	for _, g := range append([]grid{m.current}, m.others...) {
		spans = g.readAll(spans, key)
	}
	return slices.DeleteFunc(spans, func(s span) bool { return m.reach > 0 && s.to.Add(m.reach) <= m.horizon })
}
