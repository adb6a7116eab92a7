package features

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// maxDeletedPieces bounds what is deleted between two chances to commit.
const maxDeletedPieces = 4096

// expiry says when a silent key's state is deleted: once no window can hold its
// events, or at the ttl if that is sooner.
//
// A key has one timer. It is not moved with every event, but set again when it
// turns out to be early.
type expiry struct {
	retention time.Duration // after the key's latest event; 0 is for ever
	// byTTL says that the user has asked for the key to start again then. Otherwise it
	// goes only to save space, and a late event that would have needed it is incomplete.
	byTTL bool
}

func newExpiry(groups []*group, ttl time.Duration) expiry {
	var reach time.Duration
	for _, g := range groups {
		if g.endless {
			reach = 0
			break
		}
		reach = max(reach, g.reach)
	}
	if ttl > 0 && (reach == 0 || ttl < reach) {
		return expiry{retention: ttl, byTTL: true}
	}
	return expiry{retention: reach}
}

// touch notes the time of an event of the current key, and sees that the key has a timer.
func (in *instance) touch(at event.Time) {
	if !operator.FarFuture(at, in.ctx.Now) {
		in.latest = max(in.latest, at)
	} else if in.latest == event.NoTime {
		in.latest = in.ctx.Now
	}
	if !in.hasTimer && in.retention > 0 {
		in.clock.Set(in.latest.Add(in.retention), in.key, nil, nil)
		in.hasTimer = true
	}
}

// pastTTL reports whether an event comes so long after the current key's latest
// that it starts the key again, whether or not the timer has fired.
func (in *instance) pastTTL(at event.Time) bool {
	ttl := in.settings.TTL
	return ttl > 0 && in.latest != event.NoTime && in.latest.Add(ttl) <= at
}

// clearKey empties the current key, and leaves it its timer.
func (in *instance) clearKey() {
	hasTimer := in.hasTimer
	in.deleteAllPieces(noLimit)
	in.decodeHead(nil)
	in.hasTimer = hasTimer
}

// Advance implements operator.Instance. It deletes the keys that have expired.
func (in *instance) Advance(*event.Batch) (worked bool, err error) {
	if in.ctx.Final {
		return false, nil
	}
	if in.ctx.Start != event.MaxTime {
		in.noteStart(in.ctx.Start)
	}
	due, worked := in.clock.Next()
	if due == nil {
		return worked, nil
	}
	in.onTimer(due)
	return true, nil
}

func (in *instance) onTimer(due *keyclock.Due) {
	in.loadHead(due.Key)
	if in.latest == event.NoTime {
		return
	}
	if in.retention == 0 { // the timer is from before an edit of the pipeline
		in.hasTimer = false
		in.storeHead()
		return
	}
	expiresAt := in.latest.Add(in.retention)
	if expiresAt > due.Watermark {
		if !in.byTTL { // only space is at stake, and a key that came back will again
			expiresAt = expiresAt.Add(in.retention)
		}
		in.clock.Set(expiresAt, in.key, nil, nil)
		return
	}
	done := in.deleteAllPieces(maxDeletedPieces)
	if !done {
		in.clock.Set(due.At, in.key, nil, nil) // due at once, for the rest
		return
	}
	in.space.Delete(in.key, headPiece)
	if !in.byTTL {
		in.forgotten.at = max(in.forgotten.at, in.latest)
	}
}
