package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// tumbling has a bucket for each window, and a timer to close it. Nothing is
// read in order unless early is set.
type tumbling struct {
	*instance
	grid   grid
	recent span // most events are in the window of the one before
}

func (t *tumbling) windowOf(at event.Time) span {
	if at < t.recent.start || at >= t.recent.end {
		t.recent = t.grid.cell(at)
	}
	return t.recent
}

func (t *tumbling) add(a *arrival) bool {
	w := t.windowOf(a.Time)
	if t.closesAt(w) <= a.Watermark {
		return false
	}
	name := t.bucket(w.start)
	fresh := !t.buckets.Has(a.key, name)
	t.buckets.Add(a.key, name, a.Time, a.operands)
	if fresh {
		t.clock.Set(t.closesAt(w), a.key, t.tagOf(closeTag), t.fieldsOf(a.event))
	}
	// After the window's end this timer is due at once, and makes the correction.
	if t.allowLate > 0 && (fresh || w.end <= a.Watermark) {
		t.clock.Set(w.end, a.key, t.tagOf(endTag), t.fieldsOf(a.event))
	}
	return true
}

func (t *tumbling) fire(due *keyclock.Due) {
	final, end := due.Tag[0] == closeTag, due.At
	if final {
		end = end.Add(-t.allowLate)
	}
	w := t.windowOf(end - 1)
	name := t.bucket(w.start)
	if !t.buckets.Has(due.Key, name) || !final && t.closesAt(w) <= due.Watermark {
		return
	}
	t.emitBucket(due.Key, name, due.Payload, w, final)
	if final {
		t.discard(due.Key, name, nil)
	}
}

func (t *tumbling) preview(key, fields []byte, changed span, watermark event.Time) (event.Time, bool) {
	from := max(changed.start, watermark)
	if from > t.latest {
		return 0, false
	}
	start, _, ok := t.firstPiece(key, bucketPiece, t.windowOf(from).start)
	if !ok || start >= changed.end {
		return 0, false
	}
	w := t.windowOf(start)
	t.emitBucket(key, t.bucket(start), fields, w, false)
	return w.end, true
}

func (t *tumbling) describe(dst, key []byte) []byte {
	for from := event.MinTime; ; {
		start, _, ok := t.firstPiece(key, bucketPiece, from)
		if !ok {
			return dst
		}
		dst = t.describeBucket(dst, key, t.bucket(start), t.windowOf(start))
		from = start + 1
	}
}
