package simulation

import (
	"context"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// reader reads what is committed in one partition, a few records at a time.
type reader struct {
	cluster *cluster
	input
	next     int64
	status   task.Status
	caughtUp event.Time
}

func (r *reader) Read(_ context.Context, chunk *source.Chunk) (got bool, err error) {
	r.status = task.Reading
	if r.next == r.log.end() {
		r.status = task.CaughtUp
		r.caughtUp = r.cluster.now
	}
	entries := r.log.stable(r.next)
	entries = entries[:min(len(entries), 1+r.cluster.random.IntN(r.cluster.fetchRecords))]
	chunk.Reset()
	chunk.Start = source.Position{Origin: r.Name, Offset: r.next}
	for _, e := range entries {
		record := source.Record{Tombstone: true}
		if e.visible() {
			record = source.Record{JSON: e.value, Raw: e.value, Message: new(event.Message)}
		}
		record.Line = r.next
		r.next++
		record.End = r.next
		chunk.Records = append(chunk.Records, record)
	}
	return len(entries) > 0, nil
}

func (r *reader) Seek(_ context.Context, to source.Position) error {
	r.next = to.Offset
	return nil
}

func (*reader) Ended() bool { return false }
