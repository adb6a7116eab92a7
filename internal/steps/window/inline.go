package window

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// Most windows need no bucket while they are open. Their summaries are *inline*: in the
// payload of the timer that closes them. Timers are stored by time, so closing such windows
// reads the disk in sequence, however much state there is.
//
// Only an event that is on time takes this way. Late ones, and all of a step that cannot
// inline, go into buckets, and each kind knows how to bring the two together.

// canInline reports whether only the shared watermark needs a window, and only its summaries.
func (w *Window) canInline() bool {
	keeping := w.settings.Keeping
	noEarlyResults := !w.marksFinal()
	keysCloseTogether := !config.PerKey(keeping) && keeping.TTL == 0
	onlySummaries := len(w.aggregates) > 0 && w.aggregates.Small() && !w.retractable
	return noEarlyResults && keysCloseTogether && onlySummaries
}

// inlineTagOf is tagOf for a timer with summaries, which are good for one scheme only.
func (n *names) inlineTagOf(times ...event.Time) []byte {
	n.tag = appendTimes(append(append(n.tag[:0], inlineTag), n.scheme[:]...), times)
	return n.tag
}

// membersIn is membersOf for a partial that has all of a window's events.
func (in *instance) membersIn(partial []byte, w span) []byte {
	in.members = in.buckets.AppendPartial(append(in.members[:0], '{'), partial, w.end)
	return in.members[1:]
}

// publishFirst emits a tumbling or sliding window that has had no result, and has no events but those in a partial.
func (in *instance) publishFirst(key []byte, w span, l label, partial []byte) {
	var first result
	in.publish(&first, w, l, in.membersIn(partial, w))
	if in.keeps(w) {
		in.keepWhole(key, &first, partial)
	}
}
