package features

import (
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A silent key's state is deleted once no event from the horizon on can need it.
// A key has one cleanup. It is not moved with every event, but set again when it
// turns out to be early.

// maxDeletedPieces bounds what is deleted between two chances to commit.
const maxDeletedPieces = 4096

// retentionOf returns for how long after its latest event a key matters, or 0 for ever.
func retentionOf(groups []*group, ttl time.Duration) (retention time.Duration) {
	for _, g := range groups {
		if g.endless {
			return ttl // no window is longer
		}
		retention = max(retention, g.reach)
	}
	return retention
}

// touch notes the time of an event of the current key, and sees that the key has a cleanup.
func (in *instance) touch(at event.Time) {
	if !operator.FarFuture(at, in.ctx.Now) {
		in.latest = max(in.latest, at)
	} else if in.latest == event.NoTime {
		in.latest = in.ctx.Now
	}
	if !in.hasTimer && in.retention > 0 {
		in.clock.SetCleanup(in.latest.Add(in.retention), in.key, nil)
		in.hasTimer = true
	}
}

// expire is for a key whose cleanup is due, or its timer of format 1.
func (in *instance) expire(key []byte) {
	in.loadHead(key)
	if in.latest == event.NoTime {
		return
	}
	if in.retention == 0 { // the cleanup is from before an edit of the pipeline
		in.hasTimer = false
		in.storeHead()
		return
	}
	expiresAt := in.latest.Add(in.retention)
	if expiresAt > in.clock.Horizon(key) {
		in.clock.SetCleanup(expiresAt, key, nil)
		return
	}
	if !in.perKey {
		in.ctx.Freed = max(in.ctx.Freed, expiresAt)
	}
	in.forgotten.at = max(in.forgotten.at, in.latest)
	done := in.deleteAllPieces(maxDeletedPieces)
	if !done {
		in.clock.SetCleanup(expiresAt, key, nil) // due at once, for the rest
		return
	}
	in.space.Delete(key, headPiece)
}

// mayFollowCleared reports whether an event could have gone on from a key that its ttl has cleared.
func (in *instance) mayFollowCleared(at event.Time) bool {
	return in.settings.TTL > 0 && at < in.forgotten.at.Add(in.retention)
}
