package load

import (
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
)

// truncation is a change that deletes every row. It has no key, so it is in any
// one partition, and is applied once the others have been read up to it.
type truncation struct {
	Order order      `json:"order"`
	At    event.Time `json:"at"`
}

func (l *ledger) truncate(c *change) {
	t := truncation{c.order, max(c.changedAt, event.MinTime)}
	if l.partitioned {
		l.state.Truncates = append(slices.Clip(l.state.Truncates), t)
	} else {
		l.removeBefore([]truncation{t})
	}
}

// releaseTruncates applies those among the first so many changes.
func (l *ledger) releaseTruncates(changes int64) {
	all := l.state.Truncates
	count, _ := slices.BinarySearchFunc(all, changes+1, func(t truncation, number int64) int { return cmp.Compare(t.Order.Number, number) })
	if count == 0 {
		return
	}
	due := slices.SortedFunc(slices.Values(all[:count]), func(a, b truncation) int { return a.Order.compare(b.Order) })
	l.removeBefore(due)
	if l.changelog.versioning == byChange {
		for _, t := range due {
			// Keys that have been written since were absent in between.
			l.err = cmp.Or(l.err, l.w.Truncate(t.At, t.Order.origin(true, true)))
		}
	}
	l.state.Truncates = all[count:]
}

// removeBefore ends each row at the first of the truncates that came after its last change.
func (l *ledger) removeBefore(truncates []truncation) {
	for name, note := range l.w.Notes([]byte{entryNote}) {
		l.arena.Reset()
		old := decodeEntry(note)
		first := slices.IndexFunc(truncates, func(t truncation) bool { return old.order.isBefore(t.Order) })
		if old.live && first >= 0 {
			l.remove(name[1:], old, truncates[first].Order, truncates[first].At)
		}
	}
}
