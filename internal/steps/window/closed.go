package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
)

// This file keeps the results that late events may revise, until the horizon passes them.
//
// The result of a tumbling or sliding window is one entry in the archive, which is in order
// of the windows' ends. It is written at one end and deleted at the other, takes no room in
// the cache, and needs no read to say that a window which is on time has no entry.
// The bounds of other windows move, so their results are pieces of their keys.

// archived returns the result of a tumbling or sliding window.
func (in *instance) archived(key []byte, w span) (r result, found bool) {
	if !in.revises {
		return r, false
	}
	stored, found := in.archive.Get(w.end, key, in.archiveTag(w))
	if !found {
		return r, false
	}
	return in.readResult(stored), true
}

func (in *instance) putInArchive(key []byte, r *result) {
	in.stored = r.appendStored(in.stored[:0])
	in.archive.Set(r.end, key, in.archiveTag(r.span), in.stored)
	if in.perKey {
		in.clock.SetCleanup(r.end, key, in.tagOf(expireTag, r.start))
	}
}

// keepWhole archives a result with the partial of all its events. Its members are left out if that says as much.
func (in *instance) keepWhole(key []byte, r *result, partial []byte) {
	r.partial = partial
	if in.small {
		r.members = nil
	}
	in.putInArchive(key, r)
}

// lastResult undoes keepWhole.
func (in *instance) lastResult(key []byte, w span) (r result, found bool) {
	r, found = in.archived(key, w)
	if r.status == counted && r.members == nil {
		r.members = in.buckets.AppendPartial([]byte{'{'}, r.partial, w.end)[1:]
	}
	return r, found
}

// archiveTag is the scheme. Local midnights can give two sliding windows one end, so theirs
// has the start too.
func (in *instance) archiveTag(w span) []byte {
	if in.settings.Slide == nil {
		return in.names.scheme[:]
	}
	return in.piece(resultPiece, w.start)
}

// expireNext lets go of one result in the archive that is behind the shared horizon.
func (in *instance) expireNext() (worked bool) {
	horizon := in.ctx.Horizon
	if in.perKey || in.archive.Next() > horizon || horizon == event.MaxTime {
		return false
	}
	entry, worked := in.archive.Pop(horizon)
	if worked {
		in.ctx.Freed = max(in.ctx.Freed, entry.At)
		r := in.readResult(entry.Payload)
		in.kind.expire(entry.Key, r.start, r.end)
	}
	return worked
}

// recall returns the result of a session or a count window.
func (in *instance) recall(key []byte, id event.Time) (r result, found bool) {
	if !in.revises {
		return r, false
	}
	stored := in.space.Get(key, in.piece(resultPiece, id))
	return in.readResult(stored), stored != nil
}

func (in *instance) remember(key []byte, id event.Time, r *result) {
	in.stored = r.appendStored(in.stored[:0])
	in.space.Set(key, in.piece(resultPiece, id), in.stored)
}

// keeps reports whether a window that has just had its first result can get more events.
// If not, its state is about to go.
func (in *instance) keeps(w span) bool {
	horizon := in.ctx.Horizon
	switch {
	case !in.revises || horizon == event.MaxTime:
		return false
	case in.perKey || w.end > horizon:
		return true
	}
	in.ctx.Freed = max(in.ctx.Freed, w.end)
	return false
}

// gather has the kind revise a window once revisions are due, or sooner if the horizon
// reaches at. So a revision always precedes the end of the state that it needs.
func (in *instance) gather(at event.Time, key, tag, payload []byte) {
	in.revisions.Set(at, key, tag, payload)
	if in.perKey {
		in.clock.SetCleanup(at, key, tag)
	}
}

// reviseNext does one revision that is due, and reports whether there was any.
func (in *instance) reviseNext() (worked bool) {
	until := in.ctx.Horizon
	if in.ctx.EmitRevisions || in.ctx.Final {
		until = event.MaxTime
	} else if in.perKey || in.revisions.Next() > until {
		return false
	}
	revision, worked := in.revisions.Pop(until)
	if !worked {
		return false
	}
	if in.perKey {
		in.clock.DeleteCleanup(revision.At, revision.Key, revision.Tag)
	}
	in.kind.revise(revision)
	return true
}

// onCleanup acts on a time that a key's horizon has reached.
func (in *instance) onCleanup(due *keyclock.Due) {
	if due.Tag[0] == expireTag {
		in.kind.expire(due.Key, timeIn(due.Tag, 0), due.At)
		return
	}
	payload, pending := in.revisions.Get(due.At, due.Key, due.Tag)
	if !pending {
		return
	}
	due.Payload = append(due.Payload[:0], payload...)
	in.revisions.Delete(due.At, due.Key, due.Tag)
	in.kind.revise(state.Timer{At: due.At, Key: due.Key, Tag: due.Tag, Payload: due.Payload})
}

// expireArchived is for kind.expire. Under a shared horizon, the entry has been popped.
func (in *instance) expireArchived(key []byte, w span) {
	if in.perKey {
		in.archive.Delete(w.end, key, in.archiveTag(w))
	}
}

// previewArchived emits an early result of a tumbling or sliding window.
func (in *instance) previewArchived(key []byte, w span, l label, members []byte) {
	r, found := in.archived(key, w)
	in.publishEarly(&r, w, l, members)
	if found || in.revises && in.retractable { // it may have to be deleted
		in.putInArchive(key, &r)
	}
}
