package dedupe

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
)

// byKey keeps spans in the pieces of their key, each with a cleanup. Most keys have
// one span, and most events concern the last.
type byKey struct {
	*Step
	space   *state.Space
	clock   *keyclock.Clock
	earlier timeMap // by their ends

	last    span // as isNear found it
	hasLast bool
	stored  []byte
}

func (m *byKey) warm(e *event.Event) { m.space.WarmKey(keyclock.HeldKey(e)) }

// loadLast takes the time of the key's latest event, as the clock has it. Under a ttl alone,
// the state's formats 1 and 2 did not store the repeats that lengthen the last span.
func (m *byKey) loadLast(key []byte, latest event.Time) {
	m.last, m.hasLast = readSpan(m.space.Get(key, lastPiece))
	if m.reachIsTTL {
		m.last.to = max(m.last.to, latest)
	}
}

func (m *byKey) isNear(key []byte, visit keyclock.Visit) bool {
	m.loadLast(key, visit.Latest)
	if !m.hasLast || m.reach == 0 {
		return m.hasLast
	}
	near := instant(visit.Time).widened(m.reach)
	if near.to >= m.last.from {
		return near.from <= m.last.to
	}
	for _, stored := range m.earlier.from(key, near.from) {
		s, ok := readSpan(stored)
		return ok && s.overlaps(near)
	}
	return false
}

func (m *byKey) remember(key []byte, at event.Time) { m.addToLoaded(key, instant(at)) }

// add takes over a span of any length.
func (m *byKey) add(key []byte, s span) {
	m.loadLast(key, event.NoTime)
	m.addToLoaded(key, s)
}

func (m *byKey) addToLoaded(key []byte, s span) {
	near := s.widened(m.reach)
	switch {
	case !m.hasLast:
		m.setLast(key, s)
		if m.reach > 0 {
			m.clock.SetCleanupWith(s.to.Add(m.reach), key, lastTag, lastPayload)
		}
	case m.reach == 0:
	case near.from > m.last.to:
		m.keepEarlier(key, m.last)
		m.setLast(key, s)
	case near.to < m.last.from:
		m.keepEarlier(key, m.joinEarlier(key, s))
	case s.from < m.last.from:
		m.setLast(key, m.joinEarlier(key, s).union(m.last))
	case s.to > m.last.to:
		m.setLast(key, m.last.union(s))
	}
}

func (m *byKey) setLast(key []byte, s span) {
	m.stored = appendSpan(m.stored[:0], s)
	m.space.Set(key, lastPiece, m.stored)
}

func (m *byKey) keepEarlier(key []byte, s span) {
	m.stored = appendSpan(m.stored[:0], s)
	m.earlier.set(key, s.to, m.stored)
	m.clock.SetCleanupWith(s.to.Add(m.reach), key, earlierTag, appendPayload(m.stored[:0], s.to))
}

// joinEarlier takes out the earlier spans that are within reach of one, and returns
// what they make together.
func (m *byKey) joinEarlier(key []byte, s span) span {
	near := s.widened(m.reach)
	for end, stored := range m.earlier.from(key, near.from) {
		other, ok := readSpan(stored)
		if !ok || !other.overlaps(near) {
			break
		}
		s = s.union(other)
		m.earlier.delete(key, end)
		m.clock.DeleteCleanup(end.Add(m.reach), key, earlierTag)
	}
	return s
}

// forgetLast follows the last span as it moves, which is cheaper than moving the cleanup.
func (m *byKey) forgetLast(key []byte, due event.Time) {
	latest, _ := m.clock.Latest(key, due)
	m.loadLast(key, latest)
	end := m.last.to.Add(m.reach)
	switch {
	case !m.hasLast || m.reach == 0:
	case end > due:
		m.clock.SetCleanupWith(end, key, lastTag, lastPayload)
	default:
		m.space.Delete(key, lastPiece)
	}
}

// all returns the spans of a key.
func (m *byKey) all(key []byte) (spans []span) {
	for _, stored := range m.earlier.from(key, event.NoTime) {
		if s, ok := readSpan(stored); ok {
			spans = append(spans, s)
		}
	}
	latest, _ := m.clock.Latest(key, event.MaxTime)
	m.loadLast(key, latest)
	if m.hasLast {
		spans = append(spans, m.last)
	}
	return spans
}
