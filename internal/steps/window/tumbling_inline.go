package window

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// The payload of an inline tumbling window is a field with its label, and its partial.

// addInline is for a window that the shared watermark has not closed.
func (t *tumbling) addInline(a *arrival, w span) {
	tag := t.inlineTagOf()
	stored, _ := t.clock.Get(w.end, a.key, tag)
	l, partial := wire.CutField(stored)
	if stored == nil {
		l = t.labelOf(a.event)
	}
	t.stored = append(wire.AppendField(t.stored[:0], l), t.buckets.Extend(partial, a.At, a.Operands)...)
	t.clock.Set(w.end, a.key, tag, t.stored)
}

func (t *tumbling) closeInline(due *keyclock.Due) {
	w := t.windowOf(due.At - 1)
	l, partial := wire.CutField(due.Payload)
	name := t.bucket(w.start)
	if t.buckets.Has(due.Key, name) || t.reopen(due.Key, w) { // it had events in an earlier run
		t.buckets.AddPartial(due.Key, name, partial)
		t.close(due.Key, w, l)
	} else {
		t.publishFirst(due.Key, w, l, partial)
	}
}

// unpack moves into its bucket a window that was inline before an edit, and reports whether it was.
func (t *tumbling) unpack(key []byte, w span) (found bool) {
	stored, found := t.clock.Get(w.end, key, t.inlineTagOf())
	if found {
		_, partial := wire.CutField(stored)
		t.buckets.AddPartial(key, t.bucket(w.start), partial)
		t.clock.Delete(w.end, key, t.inlineTagOf())
	}
	return found
}

func (t *tumbling) describeInline(dst, key []byte) []byte {
	for end := range t.timesOf(t.clock.NextFrom) {
		if stored, ok := t.clock.Get(end, key, t.inlineTagOf()); ok {
			_, partial := wire.CutField(stored)
			w := t.windowOf(end - 1)
			dst = t.describeWindow(dst, w, t.membersIn(partial, w), false)
		}
	}
	return dst
}

func (t *tumbling) warm(key []byte, at event.Time) {
	if !t.inlines {
		t.instance.warm(key, at)
	} else if t.recent.contains(at) {
		t.clock.Warm(t.recent.end, key, t.inlineTagOf())
	}
}
