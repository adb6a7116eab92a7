package dedupe

import (
	"encoding/json"
	"hash/fnv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// A pass is an event that has passed, and that an earlier step may yet retract.
type pass struct {
	Hash uint64 `json:"hash"`
	// Twins says that a repeat had the same time, so only the hash tells them apart. Otherwise
	// the time is enough, which holds even if a table has changed the retraction's text.
	Twins bool `json:"twins,omitempty"`
	// Vacant says that it was retracted, so the next repeat of it passes in its place.
	Vacant bool `json:"vacant,omitempty"`
}

// readPass takes what is damaged for no pass.
func readPass(stored []byte) (p pass, found bool) {
	if stored == nil {
		return p, false
	}
	err := json.Unmarshal(stored, &p)
	return p, err == nil
}

func hashOf(e *event.Event) uint64 {
	hash := fnv.New64a()
	hash.Write(e.JSON())
	return hash.Sum64()
}

// passes has the passes of each key, if events may be retracted.
type passes struct {
	reach  time.Duration
	byTime timeMap
	clock  *keyclock.Clock
}

func (ps passes) set(key []byte, at event.Time, p pass) {
	stored, _ := json.Marshal(p) // numbers and flags always encode
	ps.byTime.set(key, at, stored)
}

// retract reports whether a retraction goes on, which it does only if its event did.
func (ps passes) retract(key []byte, e *event.Event, at event.Time) bool {
	p, found := readPass(ps.byTime.get(key, at))
	if !found || p.Vacant || p.Twins && p.Hash != hashOf(e) {
		return false
	}
	p.Vacant = true
	ps.set(key, at, p)
	return true
}

// note takes note of an event, and reports whether it is still a repeat.
func (ps passes) note(key []byte, e *event.Event, at event.Time, repeat bool) bool {
	same, found := readPass(ps.byTime.get(key, at))
	if repeat {
		then, vacant := ps.findVacancy(key, at)
		if vacant {
			ps.byTime.delete(key, then)
			repeat = false
		}
	}
	switch {
	case !repeat:
		ps.set(key, at, pass{Hash: hashOf(e), Twins: same.Twins})
		if ps.reach > 0 {
			ps.clock.SetCleanupWith(at.Add(ps.reach), key, passTag, appendPayload(nil, at))
		}
	case found && !same.Twins:
		same.Twins = true
		ps.set(key, at, same)
	}
	return repeat
}

// findVacancy returns the time of a retracted event that is near another.
func (ps passes) findVacancy(key []byte, at event.Time) (then event.Time, found bool) {
	near := span{event.NoTime, event.MaxTime}
	if ps.reach > 0 {
		near = instant(at).widened(ps.reach)
	}
	for then, stored := range ps.byTime.from(key, near.from) {
		if then > near.to {
			break
		}
		if p, _ := readPass(stored); p.Vacant {
			return then, true
		}
	}
	return 0, false
}
