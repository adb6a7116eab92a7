package sequence

import (
	"bytes"
	"iter"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
)

// minCleanupGap keeps a busy key with a short within from being cleaned up all the time.
const minCleanupGap = time.Second

// A track is the state of one key in one pattern, while it is being worked on.
type track struct {
	space *state.Space
	clock *keyclock.Clock

	key []byte
	*term
	head
	err error // the first that must stop the run

	piece, value []byte
}

// open reports whether the key has any state in the pattern.
func (t *track) open(key []byte, of *term) bool {
	t.key = append(t.key[:0], key...)
	t.term = of
	stored := t.space.Get(t.key, t.tag[:])
	t.err = t.read(stored, len(t.items))
	return stored != nil
}

func (t *track) save() {
	t.value = t.append(t.value[:0])
	t.space.Set(t.key, t.tag[:], t.value)
}

func (t *track) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// pieceOf returns bytes that are valid until the next call.
func (t *track) pieceOf(lane int, where place) []byte {
	t.piece = where.append(append(append(t.piece[:0], t.tag[:]...), byte(lane)))
	return t.piece
}

func (t *track) get(lane int, where place) []byte { return t.space.Get(t.key, t.pieceOf(lane, where)) }

func (t *track) set(lane int, where place, value []byte) {
	t.space.Set(t.key, t.pieceOf(lane, where), value)
}

func (t *track) remove(lane int, where place) { t.space.Delete(t.key, t.pieceOf(lane, where)) }

// from yields a lane's entries from a place on.
func (t *track) from(lane int, first place) iter.Seq2[place, []byte] {
	return func(yield func(place, []byte) bool) {
		for rest, value := range t.space.PiecesWithin(t.key, t.pieceOf(lane, first), tagBytes+1) {
			if len(rest) != placeBytes {
				t.fail(errDamaged)
				return
			}
			if !yield(readPlace(rest), value) {
				return
			}
		}
	}
}

// seek returns a lane's first place that is not before another, or noPlace.
func (t *track) seek(lane int, first place) place {
	for where := range t.from(lane, first) {
		return where
	}
	return noPlace
}

// wakeBy makes sure that the timer fires no later than a time.
func (t *track) wakeBy(at event.Time) {
	if at >= t.wake {
		return
	}
	if t.wake != event.MaxTime {
		t.clock.Delete(t.wake, t.key, t.tag[:])
	}
	t.wake = at
	t.clock.Set(at, t.key, t.tag[:], nil)
}

// keptUntil returns the horizon up to which an entry is needed. A late event bears on the
// starts that are less than within before it, and those may lie inside a match as long again.
func (t *track) keptUntil(at event.Time) event.Time { return t.deadline(t.deadline(at)) }

// free removes entries that no event from a horizon on can need, and sets the next cleanup.
func (t *track) free(horizon event.Time) {
	next := event.MaxTime
	budget := maxWork
	for lane := range t.lanes().all() {
		next = min(next, t.freeLane(lane, horizon, &budget))
	}
	next = min(next, t.freeLane(matchLane, horizon, &budget))
	switch {
	case next == event.MaxTime:
		t.clock.Delete(t.wake, t.key, t.tag[:])
		t.space.Delete(t.key, t.tag[:])
	case next <= horizon:
		t.clock.SetCleanup(horizon, t.key, t.tag[:])
	default:
		t.clock.SetCleanup(max(next, horizon.Add(max(t.Within, minCleanupGap))), t.key, t.tag[:])
	}
}

// freeLane returns until when the first entry that it leaves is kept, or MaxTime.
func (t *track) freeLane(lane int, horizon event.Time, budget *int) event.Time {
	for where := range t.from(lane, firstPlace) {
		if until := t.keptUntil(where.at); until > horizon || *budget == 0 {
			return until
		}
		*budget--
		t.remove(lane, where)
	}
	return event.MaxTime
}

// find returns the place of the event in a lane that a retraction is for: the one of its time that
// starts most like it, since fields that steps have added may differ. It is noPlace if there is none.
func (t *track) find(lane int, at event.Time, text []byte, textOf func(stored []byte) []byte) place {
	found, longest := noPlace, -1
	for where, stored := range t.from(lane, place{at: at}) {
		if where.at != at {
			break
		}
		other := textOf(stored)
		if bytes.Equal(other, text) {
			return where
		}
		common := 0
		for common < min(len(text), len(other)) && text[common] == other[common] {
			common++
		}
		if common > longest {
			found, longest = where, common
		}
	}
	return found
}
