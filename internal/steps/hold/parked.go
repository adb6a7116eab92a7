package hold

import (
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// CountByKey implements operator.KeyCounter. It leaves damage for Advance to report.
func (h *holder) CountByKey(limit int) (counts []operator.KeyCount) {
	for key := range h.ctx.Space.Keys() {
		if len(counts) == limit {
			break
		}
		if l, err := loadLine(h.ctx.Space, key); err == nil && l.len() > 0 {
			counts = append(counts, operator.KeyCount{Key: event.KeyString(key, len(h.Fields)), Events: l.len(), Since: event.NoTime})
		}
	}
	return counts
}

// OldestOf implements operator.KeyCounter.
func (h *holder) OldestOf(shown string, limit int) (stored []byte) {
	var found []byte
	for key := range h.ctx.Space.Keys() {
		if limit == 0 {
			return nil
		}
		limit--
		if event.KeyString(key, len(h.Fields)) == shown {
			found = append([]byte{}, key...)
			break
		}
	}
	l, err := loadLine(h.ctx.Space, found)
	if found == nil || err != nil {
		return nil
	}
	return slices.Clone(h.ctx.Space.Get(found, parkedPiece(l.first)))
}
