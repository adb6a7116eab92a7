package window

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// This file spares most tumbling windows a bucket. Their events' summaries are kept in the
// payload of the timer that closes them, after a field with the label. So an open window is
// one entry, which is stored by time, and closing it looks nothing up.

// canInline reports whether only the shared watermark needs a window, and only its summaries.
func (w *Window) canInline() bool {
	keeping := w.settings.Keeping
	noEarlyResults := !w.marksFinal()
	keysCloseTogether := !config.PerKey(keeping) && keeping.TTL == 0
	onlySummaries := len(w.aggregates) > 0 && w.aggregates.Small() && !w.retractable
	return noEarlyResults && keysCloseTogether && onlySummaries
}

// addInline is for a window that the shared watermark has not closed.
func (t *tumbling) addInline(a *arrival, w span) {
	stored, _ := t.clock.Get(w.end, a.key, t.inlineTag)
	l, partial := wire.CutField(stored)
	if stored == nil {
		l = t.labelOf(a.event)
	}
	t.stored = append(wire.AppendField(t.stored[:0], l), t.buckets.Extend(partial, a.At, a.Operands)...)
	t.clock.Set(w.end, a.key, t.inlineTag, t.stored)
}

func (t *tumbling) closeInline(due *keyclock.Due) {
	w := t.windowOf(due.At - 1)
	l, partial := wire.CutField(due.Payload)
	name := t.bucket(w.start)
	if t.buckets.Has(due.Key, name) || t.reopen(due.Key, w) { // it had events in an earlier run
		t.buckets.AddPartial(due.Key, name, partial)
		t.close(due.Key, w, l)
		return
	}
	var first result
	t.members = t.buckets.AppendPartial(append(t.members[:0], '{'), partial)
	t.publish(&first, w, l, t.members[1:])
	if t.keeps(w) {
		t.keep(due.Key, &first, partial)
	}
}

func (t *tumbling) describeInline(dst, key []byte) []byte {
	for end := range timesOf(t.clock.NextFrom) {
		if stored, ok := t.clock.Get(end, key, t.inlineTag); ok {
			_, partial := wire.CutField(stored)
			dst = t.describeWindow(dst, t.windowOf(end-1), t.buckets.AppendPartial([]byte{'{'}, partial)[1:], false)
		}
	}
	return dst
}

func (t *tumbling) warm(key []byte, at event.Time) {
	if t.inlines && t.recent.start <= at && at < t.recent.end {
		t.clock.Warm(t.recent.end, key, t.inlineTag)
	} else if !t.inlines {
		t.instance.warm(key, at)
	}
}
