package hold

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/task/operator"
)

const (
	// maxBatchBytes bounds the keys that one call lines up for release, or stores spellings for.
	maxBatchBytes    = 4 << 20
	keyOverheadBytes = 48
)

// holder is the step within one task. Which keys are free is not stored, but worked
// out again from the table whenever a task opens.
type holder struct {
	*Hold
	ctx           *operator.Context
	earliest      *state.Timers
	parked, bytes int64

	seen     table.View // what freed accounts for; nil if every key must be looked up
	freed    [][]byte   // keys whose events are to leave
	spelt    spellings  // of all parked keys, unless seen is nil
	unswept  []byte     // the table key from which spelt may be stale, or nil
	stranded error      // why the events that are left cannot pass, once that is so
	restorer event.Restorer
	arena    event.Arena
	key      []byte
	stored   []byte
}

// Open implements operator.Stateful.
func (h *Hold) Open(ctx *operator.Context) (operator.Instance, error) {
	if err := upgradeLines(ctx.Space); err != nil {
		return nil, err
	}
	parked, size, err := countParked(ctx.Space)
	if err != nil {
		return nil, err
	}
	return &holder{
		Hold: h, ctx: ctx, earliest: ctx.Space.Timers(earliestQueue), parked: parked, bytes: size,
		spelt: spellings{local: ctx.Space.Local()}, unswept: []byte{},
	}, ctx.Store.Err()
}

// Process implements operator.Instance. It parks the event.
func (h *holder) Process(e *event.Event) {
	h.key, _ = h.AppendKey(h.key[:0], e)
	// Only the stored key can tell later whether the row is still there.
	if key, _, err := h.tableKey(h.ctx.Tables, e); err == nil && !bytes.Equal(key, h.normalize(h.key)) {
		h.key = append(h.key[:0], key...)
	}
	h.stored = e.AppendStored(h.stored[:0])
	l, err := loadLine(h.ctx.Space, h.key)
	if err == nil && h.bytes+int64(len(h.stored)) > h.maxBytes {
		// Pausing the input would hold every other key too, and perhaps for ever.
		err = fmt.Errorf("%d held events fill max_bytes; delete rows of table %s or raise max_bytes, and run again", h.parked, h.table.Spec.Name)
	}
	if err != nil {
		e.Fail(&event.FatalError{Err: err})
		return
	}
	h.ctx.Space.Set(h.key, parkedPiece(l.end), h.stored)
	l.end++
	l.bytes += uint64(len(h.stored))
	l.include(h.ctx.Space, h.key, e.Time)
	l.save(h.ctx.Space, h.key)
	h.count(1, len(h.stored))
	if l.len() == 1 {
		h.spelt.add(h.key, h.normalize(h.key))
	}
	e.Fate = event.Dropped
}

func (h *holder) count(events int64, bytes int) {
	h.parked += events
	h.bytes += int64(bytes)
	h.ctx.Store.OnRollback(func() { h.parked, h.bytes = h.parked-events, h.bytes-int64(bytes) })
}

// Advance implements operator.Instance. It releases one event.
func (h *holder) Advance(out *event.Batch) (worked bool, err error) {
	if h.unswept != nil {
		h.unswept = h.spelt.sweep(h.unswept, h.isStale)
		return true, nil
	}
	view := h.ctx.Tables.Views[h.table.Number]
	if h.parked == 0 {
		h.seen = view
		h.freed = nil
		return false, nil
	}
	if len(h.freed) == 0 && view != h.seen {
		return true, h.findFreed(view)
	}
	if len(h.freed) == 0 && h.ctx.Final && !h.ctx.Store.Durable() {
		h.giveUp()
	}
	if len(h.freed) == 0 {
		return false, nil
	}
	return true, h.release(h.freed[0], out)
}

// findFreed lines up keys that have parked events and are no longer held.
func (h *holder) findFreed(view table.View) error {
	candidates := h.candidates(view)
	h.seen = view
	sizeBytes := 0
	for key := range candidates {
		if sizeBytes >= maxBatchBytes {
			h.seen = nil
			break
		}
		if h.ctx.Space.Get(key, linePiece) == nil {
			continue
		}
		normal := h.normalize(key)
		if h.spelt.add(key, normal) {
			sizeBytes += len(key) + len(normal) + keyOverheadBytes
		}
		h.arena.Reset()
		held, err := h.hasRow(h.ctx.Tables, normal, &h.arena)
		if err != nil {
			return err
		}
		if !held {
			h.freed = append(h.freed, bytes.Clone(key))
			sizeBytes += len(key) + keyOverheadBytes
		}
	}
	slices.SortFunc(h.freed, bytes.Compare)
	return nil
}

// giveUp lines up keys that are still held, when neither input nor state will follow.
// Their events must not pass, so they leave as bad events.
func (h *holder) giveUp() {
	if h.stranded == nil {
		h.stranded = fmt.Errorf("the input ended while table %s still held %d event(s), and this is one; run with --state to keep them", h.table.Spec.Name, h.parked)
	}
	sizeBytes := 0
	for key := range h.ctx.Space.Keys() {
		h.freed = append(h.freed, bytes.Clone(key))
		sizeBytes += len(key) + keyOverheadBytes
		if sizeBytes >= maxBatchBytes {
			break
		}
	}
	slices.SortFunc(h.freed, bytes.Compare)
}

// candidates yields the keys that may have been freed since the last view.
func (h *holder) candidates(view table.View) iter.Seq[[]byte] {
	if h.seen != nil {
		if changed, cost, known := view.Changed(h.index, h.seen); known && cost <= h.parked {
			return h.spelt.of(changed)
		}
	}
	return h.ctx.Space.Keys()
}

func (h *holder) isStale(key, normal []byte) bool {
	return h.ctx.Space.Get(key, linePiece) == nil || !bytes.Equal(h.normalize(key), normal)
}

func (h *holder) normalize(key []byte) []byte {
	if ofFields, ok := h.table.AppendStructKey(nil, key); ok && len(h.Fields) == 1 {
		return ofFields
	}
	return event.NormalizeKey(key, len(h.Fields), h.table.Normalize)
}

// release emits a key's oldest event, or takes the key off the list if it has none.
func (h *holder) release(key []byte, out *event.Batch) error {
	l, err := loadLine(h.ctx.Space, key)
	if err != nil || l.len() == 0 {
		h.freed = h.freed[1:]
		return err
	}
	e := out.Add()
	piece := parkedPiece(l.first)
	stored := h.ctx.Space.Get(key, piece)
	if err := h.restorer.Restore(e, stored); err != nil {
		e.Fate = event.Dropped
		return err
	}
	h.count(-1, -len(stored))
	l.first++
	l.bytes -= uint64(len(stored))
	l.save(h.ctx.Space, key)
	h.ctx.Space.Delete(key, piece)
	if l.len() == 0 {
		h.spelt.remove(key, h.normalize(key))
	}
	if h.stranded != nil {
		e.Fail(h.stranded)
	}
	return nil
}

// Parked implements operator.Buffer.
func (h *holder) Parked() int64 { return h.parked }

// Full implements operator.Buffer.
func (*holder) Full() bool { return false }

// Watermark implements operator.Buffer. A key may be held for days, and time must
// move on for the others.
func (*holder) Watermark() event.Time { return event.MaxTime }

// Horizon implements operator.HorizonHolder. All of a key's events leave together,
// so the earliest of each key is enough.
func (h *holder) Horizon() event.Time { return h.earliest.Next() }

// Describe implements operator.Describer.
func (h *holder) Describe(key []byte) []byte {
	l, err := loadLine(h.ctx.Space, key)
	if err != nil || l.len() == 0 {
		return nil
	}
	return append(strconv.AppendInt([]byte(`{"held":`), l.len(), 10), '}')
}
