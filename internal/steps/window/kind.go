package window

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// kind is one way to cut a key's events into windows: Flink's window assigner and trigger in one.
type kind interface {
	// add takes an event in, unless it is too late.
	add(a *arrival) (taken bool)
	// fire handles one of the kind's timers.
	fire(due *keyclock.Due)
	// preview emits the result so far of the key's first window that has events in
	// changed and ends after the watermark, and returns that window's end.
	preview(key, fields []byte, changed span, watermark event.Time) (end event.Time, ok bool)
	// describe appends what is kept for a key, as objects in an open array.
	describe(dst, key []byte) []byte
}

// arrival is an event as a kind sees it. It is valid only during add.
type arrival struct {
	keyclock.Visit
	event    *event.Event
	key      []byte
	operands []byte // of the aggregates
}

func newKind(in *instance) kind {
	settings := in.settings
	switch {
	case settings.Slide != nil:
		return newSliding(in)
	case settings.Session > 0:
		return &sessions{instance: in, gap: settings.Session}
	case settings.Count > 0:
		return &counting{instance: in}
	}
	direct := &tumbling{instance: in, grid: newGrid(settings.Tumble, settings.Tumble, in.zone)}
	if in.canBuffer() {
		return newBuffered(direct)
	}
	return direct
}

// canBuffer reports whether tumbling windows may be aggregated outside the store.
func (w *Window) canBuffer() bool {
	keeping := w.settings.Keeping
	oneResult := !w.marksFinal()
	keysCloseTogether := !config.PerKey(keeping) && keeping.TTL == 0
	onlySummaries := len(w.aggregates) > 0 && w.aggregates.Small()
	return oneResult && keysCloseTogether && onlySummaries
}
