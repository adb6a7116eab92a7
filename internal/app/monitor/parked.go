package monitor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

const (
	maxEventBytesShown = 64 << 10
	// maxLineBytes bounds what one step of one task hands over for a page.
	maxLineBytes = 256 << 10
)

// Cursor says where the next page begins, for each step of each task. Nil is the start.
type Cursor map[string]uint64

// line is the first parked events of one step of one task.
type line struct {
	name   string // in a Cursor
	events []report.Parked
	places []uint64
	cut    bool // there are more
}

// Parked returns up to limit events that wait, the oldest first, in one step or,
// if name is "", in any. The cursor that it returns is nil after the last page.
func (m *Monitor) Parked(ctx context.Context, name string, from Cursor, limit int) ([]report.Parked, Cursor, error) {
	if name != "" {
		number, err := m.linkNumber(name)
		if err != nil {
			return nil, nil, err
		}
		name = m.plan.Chain.Links[number].Name
	}
	if !m.Loaded() {
		return nil, nil, ErrLoading
	}
	handles := m.board.Handles()
	lines := make([][]*line, len(handles))
	var all errgroup.Group
	for i, handle := range handles {
		if !slices.ContainsFunc(handle.Status().Waiting, func(w report.Waiting) bool { return w.Events > 0 }) {
			continue // an idle task is slow to answer
		}
		all.Go(func() error {
			err := handle.Ask(ctx, func(t *task.Task) { lines[i] = linesOf(t, handle.Name, name, from, limit) })
			if errors.Is(err, board.ErrLeft) {
				return nil // its events have gone with it
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, nil, err
	}
	page, next := mergeLines(slices.Concat(lines...), from, limit)
	return page, next, nil
}

func linesOf(t *task.Task, taskName, only string, from Cursor, limit int) (lines []*line) {
	for name, buffer := range t.Buffers() {
		parking, ok := buffer.(operator.Parking)
		if !ok || only != "" && name != only {
			continue
		}
		l := &line{name: taskName + "/" + name}
		size := 0
		for parked := range parking.ParkedFrom(from[l.name]) {
			l.cut = len(l.events) == limit || size >= maxLineBytes
			if l.cut {
				break
			}
			shown := report.Parked{Step: name, Task: taskName, Keys: append([]string{}, parked.Keys...), Since: parked.Since.Std(), Bytes: len(parked.JSON)}
			if shown.Bytes <= maxEventBytesShown {
				shown.Event = slices.Clone(parked.JSON)
			}
			l.events = append(l.events, shown)
			l.places = append(l.places, parked.Place)
			size += shown.Bytes
		}
		lines = append(lines, l)
	}
	return lines
}

// mergeLines ends the page where a line that was cut runs out, since its next
// event may be older than all that are left.
func mergeLines(lines []*line, from Cursor, limit int) (page []report.Parked, next Cursor) {
	page = []report.Parked{}
	next = Cursor{}
	maps.Copy(next, from)
	for {
		lines = slices.DeleteFunc(lines, func(l *line) bool { return len(l.events) == 0 })
		if len(lines) == 0 {
			return page, nil
		}
		if len(page) == limit {
			return page, next
		}
		l := slices.MinFunc(lines, func(a, b *line) int { return a.events[0].Since.Compare(b.events[0].Since) })
		page = append(page, l.events[0])
		next[l.name] = l.places[0] + 1
		l.events = l.events[1:]
		l.places = l.places[1:]
		if len(l.events) == 0 && l.cut {
			return page, next
		}
	}
}
