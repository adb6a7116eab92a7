package window

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
)

// changes is what a key is owed early results for. They are due once early has
// passed since the first of the events, in event time or, in a live pipeline, on
// the wall clock. A finite run goes by event time alone, and so is repeatable.
type changes struct {
	span                // covers the events
	byEvents event.Time // its timer on the clock
	byWall   event.Time // its timer in the preview queue, or MaxTime
	label    label
}

func (in *instance) loadChanges(key []byte) (c changes, ok bool) {
	stored := in.space.Get(key, in.piece(changedPiece))
	c.label = cutRow(stored, &c.start, &c.end, &c.byEvents, &c.byWall)
	return c, stored != nil
}

func (in *instance) saveChanges(key []byte, c *changes) {
	in.stored = append(appendRow(in.stored[:0], c.start, c.end, c.byEvents, c.byWall), c.label...)
	in.space.Set(key, in.piece(changedPiece), in.stored)
}

func (in *instance) noteChange(a *arrival) {
	c, ok := in.loadChanges(a.key)
	if !ok {
		c = changes{span: span{a.At, a.At}, byWall: event.MaxTime, label: in.labelOf(a.event)}
		c.byEvents = max(a.At, a.watermark).Add(in.settings.Early)
		in.clock.Set(c.byEvents, a.key, in.tagOf(earlyTag), nil)
		if in.live {
			c.byWall = in.ctx.Now.Add(in.settings.Early)
			in.previews.Set(c.byWall, a.key, nil, nil)
		}
	}
	c.start = min(c.start, a.At)
	c.end = max(c.end, a.At+1)
	in.saveChanges(a.key, &c)
}

// hastenPreview puts a key whose event time has come at the front of the queue.
func (in *instance) hastenPreview(due *keyclock.Due) {
	if c, ok := in.loadChanges(due.Key); ok {
		in.previews.Delete(c.byWall, due.Key, nil)
		c.byWall = event.MinTime
		in.previews.Set(c.byWall, due.Key, nil, nil)
		in.saveChanges(due.Key, &c)
	}
}

// previewNext emits one early result at most, and reports whether any key was due.
func (in *instance) previewNext() bool {
	timer, ok := in.previews.Pop(in.ctx.Now)
	if !ok {
		return false
	}
	key := timer.Key
	c, ok := in.loadChanges(key)
	if !ok {
		return true
	}
	if !in.ctx.Final {
		c.start, ok = in.kind.preview(key, c.label, c.span, in.clock.Watermark(key))
		if ok && c.start != event.MaxTime {
			c.byWall = event.MinTime
			in.previews.Set(c.byWall, key, nil, nil)
			in.saveChanges(key, &c)
			return true
		}
	}
	in.clock.Delete(c.byEvents, key, in.tagOf(earlyTag))
	in.space.Delete(key, in.piece(changedPiece))
	return true
}
