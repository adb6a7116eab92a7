package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
)

// tumbling has a bucket for each window that is owed a result, and a timer or a gathered
// revision to emit that. The bucket's summaries then move to the archive, from which a
// late event brings them back. Nothing is read in order unless early is set.
type tumbling struct {
	*instance
	grid   grid
	recent span // most events are in the window of the one before
}

func (t *tumbling) windowOf(at event.Time) span {
	if !t.recent.contains(at) {
		t.recent = t.grid.cell(at)
	}
	return t.recent
}

func (t *tumbling) add(a *arrival) verdict {
	w := t.windowOf(a.At)
	verdict := t.judge(a, w)
	if verdict == tooLate {
		return tooLate
	}
	if t.inlines && w.end > t.ctx.Watermark {
		t.addInline(a, w)
		return verdict
	}
	name := t.bucket(w.start)
	fresh := !t.buckets.Has(a.key, name)
	if fresh {
		t.restore(a.key, w)
	}
	t.buckets.Add(a.key, name, a.Entry)
	t.schedule(a, w, fresh)
	return verdict
}

func (t *tumbling) retract(a *arrival) {
	w := t.windowOf(a.At)
	if t.judge(a, w) == tooLate {
		return
	}
	name := t.bucket(w.start)
	fresh := !t.buckets.Has(a.key, name)
	if fresh && !t.restore(a.key, w) {
		return
	}
	t.buckets.Retract(a.key, name, a.Entry)
	t.schedule(a, w, fresh)
}

// restore gives a window that has no bucket one with the events that it has had, if it has had any.
func (t *tumbling) restore(key []byte, w span) (found bool) {
	found = t.reopen(key, w)
	return t.unpack(key, w) || found
}

// reopen brings back the bucket of a window that has had a final result, if it has.
func (t *tumbling) reopen(key []byte, w span) (found bool) {
	r, found := t.archived(key, w)
	if found {
		t.buckets.AddPartial(key, t.bucket(w.start), r.partial)
	}
	return found
}

// schedule sees to it that a window which has changed is emitted.
func (t *tumbling) schedule(a *arrival, w span, fresh bool) {
	switch {
	case !fresh:
	case t.revises && w.end <= a.closed:
		t.gather(w.end, a.key, t.tagOf(reviseTag), t.labelOf(a.event))
	default:
		t.clock.Set(t.closesAt(w), a.key, t.tagOf(closeTag), t.labelOf(a.event))
	}
	// After the window's end this timer is due at once, and makes the correction.
	if t.allowLate > 0 && (fresh || w.end <= a.watermark) {
		t.clock.Set(w.end, a.key, t.tagOf(endTag), t.labelOf(a.event))
	}
}

func (t *tumbling) fire(due *keyclock.Due) {
	switch due.Tag[0] {
	case inlineTag:
		t.closeInline(due)
	case closeTag:
		t.close(due.Key, t.windowOf(due.At.Add(-t.allowLate)-1), due.Payload)
	default:
		if w := t.windowOf(due.At - 1); t.closesAt(w) > due.Watermark {
			t.emitEarly(due.Key, w, due.Payload)
		}
	}
}

func (t *tumbling) revise(revision state.Timer) {
	t.close(revision.Key, t.windowOf(revision.At-1), revision.Payload)
}

func (t *tumbling) close(key []byte, w span, l label) {
	name := t.bucket(w.start)
	if !t.buckets.Has(key, name) {
		return
	}
	r, found := t.lastResult(key, w)
	if t.buckets.Emptied(key, name) {
		t.withdraw(&r)
	} else {
		t.publish(&r, w, l, t.membersOf(key, name, w))
	}
	stays := found || r.status != absent && t.keeps(w)
	if !stays {
		t.discard(key, name, nil)
		return
	}
	t.partial = t.buckets.Detach(t.partial[:0], key, name)
	t.keepWhole(key, &r, t.partial)
}

func (t *tumbling) expire(key []byte, start, end event.Time) {
	t.expireArchived(key, span{start, end})
	if name := t.bucket(start); !t.small && !t.buckets.Has(key, name) {
		t.discard(key, name, nil)
	}
}

func (t *tumbling) emitEarly(key []byte, w span, l label) {
	if name := t.bucket(w.start); t.buckets.Has(key, name) && !t.buckets.Emptied(key, name) {
		t.previewArchived(key, w, l, t.membersOf(key, name, w))
	}
}

func (t *tumbling) preview(key []byte, l label, changed span, watermark event.Time) (event.Time, bool) {
	from := max(changed.start, watermark)
	if from > t.latest {
		return 0, false
	}
	start, _, ok := t.firstPiece(key, bucketPiece, t.windowOf(from).start)
	if !ok || start >= changed.end {
		return 0, false
	}
	w := t.windowOf(start)
	t.emitEarly(key, w, l)
	return w.end, true
}

func (t *tumbling) describeClosed(dst, key []byte) []byte {
	for end := range t.timesOf(t.archive.NextFrom) {
		w := t.windowOf(end - 1)
		r, _ := t.lastResult(key, w)
		if r.status == counted && !t.buckets.Has(key, t.bucket(w.start)) {
			dst = t.describeWindow(dst, w, r.members, true)
		}
	}
	return dst
}

func (t *tumbling) describe(dst, key []byte) []byte {
	dst = t.describeInline(t.describeClosed(dst, key), key)
	for from := event.MinTime; ; {
		start, _, ok := t.firstPiece(key, bucketPiece, from)
		if !ok {
			return dst
		}
		if name := t.bucket(start); t.buckets.Has(key, name) { // or these are the values of a closed window
			w := t.windowOf(start)
			dst = t.describeWindow(dst, w, t.membersOf(key, name, w), false)
		}
		from = start + 1
	}
}
