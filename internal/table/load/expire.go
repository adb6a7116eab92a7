package load

import (
	"bytes"
	"cmp"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// lifetime dates the rows of a table that has expire. The zero value leaves them alone.
type lifetime struct {
	expire    time.Duration
	versioned bool
	timed     bool // rows bring their own times
	clock     func() event.Time
}

// limit ends a version when its time is up. Any other row gets an origin that says when
// it was written, by which the table deletes it.
func (l lifetime) limit(row *table.Row, m *event.Message, partition int32) {
	if l.expire == 0 {
		return
	}
	written := l.writtenAt(row, m)
	if l.versioned {
		end := cmp.Or(written.Add(l.expire), -1) // to a Row, 0 is open
		row.Until = min(cmp.Or(row.Until, event.MaxTime), end)
		return
	}
	row.Origin = table.NewOrigin(partition, written.Std().UnixMilli())
}

func (l lifetime) writtenAt(row *table.Row, m *event.Message) event.Time {
	switch {
	case l.timed:
		return row.Time
	case m != nil && timestampOf(m) > 0:
		return m.Timestamp
	}
	return l.clock()
}

// forget drops the aliases of a row that has expired.
func (a *aliases) forget(w *table.Writer, row []byte) {
	if !w.HasNotes() {
		return
	}
	a.w = w
	a.arena.Reset()
	message := a.messageOf(row)
	if last, _ := a.get(toRowNote, message); bytes.Equal(last, row) {
		a.setNote(toRowNote, message, nil)
	}
	a.setNote(toMessageNote, row, nil)
}
