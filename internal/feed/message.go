package feed

import (
	"bytes"
	"unicode/utf8"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/table"
)

// This file is what a table makes of the keys of a topic's messages.

// messageKey returns a message's key as a table's, or nil. A struct is its fields
// in order.
func (r *rowReader) messageKey(m *event.Message, arena *event.Arena) []byte {
	if m.KeyJSON == nil && r.normalize == 0 && len(m.Key) > 0 && m.Key[0] != '{' && utf8.Valid(m.Key) {
		return m.Key
	}
	value := m.KeyValue(arena)
	if event.IsNull(value) {
		return nil
	}
	fields, only := 0, value
	for _, field := range event.Members(value) {
		fields, only = fields+1, field
	}
	key, ok := arena.Tail(), true
	if fields <= 1 {
		key, ok = event.AppendKey(key, only, r.normalize)
	} else {
		for _, field := range event.Members(value) {
			if key, ok = event.AppendKeyPart(key, field, r.normalize); !ok {
				break
			}
		}
	}
	switch {
	case ok:
		return arena.Keep(key)
	case len(r.key) > 0:
		return value // it matches no row, but a tombstone can still name it
	}
	return nil
}

// convertTombstone deletes the row that the message's key stands for.
func (r *rowReader) convertTombstone(job *rowJob, e *event.Event) {
	key := r.messageKey(e.Message, e.Arena())
	if key == nil {
		return
	}
	row := table.Row{Key: key, Time: max(e.Time, event.MinTime), Deleted: true}
	if job.link(key, true); r.intake.ReadsChanges() {
		// The delete has usually come just before, with the database's own time.
		job.add(row, leavingRow)
	} else {
		job.rows = append(job.rows, row)
	}
}

// A link says which message the row at an index of a job came in.
type link struct {
	index     int
	key       []byte
	tombstone bool // the row's key is only a guess: the message's own
}

// link notes the message key of the row that is added next.
func (job *rowJob) link(key []byte, tombstone bool) {
	job.links = append(job.links, link{index: len(job.rows), key: key, tombstone: tombstone})
}

// differs reports whether some row of the job has a key other than its message's.
func (job *rowJob) differs() bool {
	for _, l := range job.links {
		if !bytes.Equal(l.key, job.rows[l.index].Key) {
			return true
		}
	}
	return false
}

// keep removes the rows whose keys are not wanted. A truncation has no key and stays.
func (job *rowJob) keep(wanted func(key []byte) bool) {
	rows, special, pending := job.rows[:0], job.special[:0], job.special
	for i, row := range job.rows {
		isSpecial := len(pending) > 0 && pending[0].index == i
		if isSpecial && pending[0].kind == truncateRow || row.Key != nil && wanted(row.Key) {
			if isSpecial {
				special = append(special, specialRow{index: len(rows), kind: pending[0].kind})
			}
			rows = append(rows, row)
		}
		if isSpecial {
			pending = pending[1:]
		}
	}
	job.rows, job.special = rows, special
}
