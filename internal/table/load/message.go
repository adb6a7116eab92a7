package load

import (
	"bytes"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// This file is what a table makes of the keys of a topic's messages.

// messageKey returns a message's key as a table's, or nil. A struct is its fields
// in order.
func (r *rowReader) messageKey(m *event.Message, normalize event.Normalize, arena *event.Arena) []byte {
	if normalize == 0 && m.KeyIsPlain() {
		return m.Key
	}
	value := m.KeyFields(arena)
	if event.IsNull(value) {
		return nil
	}
	fields, only := 0, value
	for _, field := range event.Members(value) {
		fields, only = fields+1, field
	}
	key := arena.Tail()
	ok := true
	if fields <= 1 {
		key, ok = event.AppendKey(key, only, normalize)
	} else {
		for _, field := range event.Members(value) {
			key, ok = event.AppendKeyPart(key, field, normalize)
			if !ok {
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
	key := r.messageKey(e.Message, r.normalize, e.Arena())
	if key == nil {
		return
	}
	if len(r.key) > 0 {
		job.link(key, true)
	}
	job.rows = append(job.rows, table.Row{Key: key, Time: max(e.Message.Timestamp, event.MinTime), Origin: job.originOf(e.Message), Deleted: true})
}

func hasMessageKey(m *event.Message) bool { return m != nil && (m.Key != nil || m.KeyJSON != nil) }

// timestampOf returns a message's timestamp in Unix milliseconds, or 0.
func timestampOf(m *event.Message) int64 { return max(int64(m.Timestamp)/int64(time.Millisecond), 0) }

// originOf returns the origin of a message's row. A topic of one partition needs
// none: whatever a partition that is added later holds is later too.
func (job *rowJob) originOf(m *event.Message) table.Origin {
	if job.chunk.Partitions <= 1 || m == nil {
		return 0
	}
	return table.NewOrigin(job.chunk.Partition, timestampOf(m))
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

// keep removes the rows whose keys are nil, or not wanted.
func (job *rowJob) keep(wanted func(key []byte) bool) {
	job.rows = slices.DeleteFunc(job.rows, func(row table.Row) bool { return row.Key == nil || !wanted(row.Key) })
}
