// Package merge interleaves a task's partitions by (time, partition, position).
// Records with no time come first. A partition that has nothing to read just now
// holds no other back.
package merge

import (
	"context"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task"
)

// recordOverhead makes empty records fill a job too.
const recordOverhead = 32

// outlierGap is how far a lone record must be ahead of both its neighbours to be
// merged at the time of the next. Otherwise one wrong clock would keep all that
// follows it in its partition waiting.
const outlierGap = time.Minute

// Leaps reports whether a time is so far after another that one of them may be an outlier.
func Leaps(from, to event.Time) bool { return from != event.NoTime && to > from.Add(outlierGap) }

// Partition is one of the sequences to merge.
type Partition struct {
	Intake *intake.Intake
	// ByTimestamp says that an event's time is its message's timestamp.
	ByTimestamp bool
	// From is where reading starts.
	From source.Position
	// Read fills a chunk if there is anything to read just now.
	Read func(context.Context, *source.Chunk) (got bool, err error)
}

// Merge fills jobs from several partitions.
type Merge struct {
	// InTurn takes a chunk of each partition in turn, whatever their times, which is cheaper.
	InTurn bool

	heads      []*head
	turn       int
	layout     *event.Layout
	batch      *event.Batch // made late, so that rules can add their fields to the layout
	chunkBytes int
	err        error // met while records before it were still to be delivered
}

// head is the part of a partition that has been read but not merged.
type head struct {
	Partition
	sequence *intake.Sequence
	chunk    source.Chunk
	times    []event.Time // of chunk.Records
	next     int
	last     event.Time // the last of times
}

// New returns a merge that has no partitions yet.
func New(layout *event.Layout, chunkBytes int) *Merge {
	return &Merge{layout: layout, chunkBytes: chunkBytes}
}

// Add appends a partition. They are numbered as the task numbers them.
func (m *Merge) Add(p Partition) {
	m.heads = append(m.heads, &head{Partition: p, last: event.NoTime, sequence: p.Intake.NewSequence(p.From, nil), chunk: source.Chunk{Size: m.chunkBytes}})
}

// Len returns the number of partitions.
func (m *Merge) Len() int { return len(m.heads) }

// Fill ends a job where a partition has no more to read. So its end is always seen
// between the same two records, whatever the size of the chunks.
func (m *Merge) Fill(ctx context.Context, job *task.Job) error {
	if len(m.heads) == 1 || m.InTurn {
		return m.fillInTurn(ctx, job)
	}
	for _, h := range m.heads {
		if err := m.refill(ctx, h, job); err != nil {
			return err
		}
	}
	for previous, size := -1, 0; ; {
		least := -1
		for i, h := range m.heads {
			if h.next < len(h.times) && (least < 0 || h.times[h.next] < m.heads[least].times[m.heads[least].next]) {
				least = i
			}
		}
		if least < 0 {
			return nil
		}
		h := m.heads[least]
		if least != previous {
			job.Runs = append(job.Runs, task.Run{First: len(job.Chunk.Records), Partition: least, Start: h.chunk.Start})
			previous = least
		}
		job.Chunk.Records = append(job.Chunk.Records, copyRecord(h.chunk.Records[h.next], &job.Chunk))
		size += len(h.chunk.Records[h.next].JSON) + recordOverhead
		h.next++
		if h.next == len(h.times) {
			err := m.refill(ctx, h, job)
			if err != nil || h.next == len(h.times) {
				return err
			}
			previous = -1 // a run has one start
		}
		if size > job.Chunk.Size {
			return nil
		}
	}
}

func (h *head) read(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	got, err = h.Read(ctx, chunk)
	if got {
		h.sequence.Settle(chunk)
	}
	return got, err
}

// fillInTurn reads straight into the job, and leaves the decoding to the workers.
func (m *Merge) fillInTurn(ctx context.Context, job *task.Job) error {
	for range m.heads {
		m.turn = (m.turn + 1) % len(m.heads)
		got, err := m.heads[m.turn].read(ctx, &job.Chunk)
		if got {
			job.Runs = append(job.Runs, task.Run{Partition: m.turn, Start: job.Chunk.Start})
		}
		if got || err != nil {
			return err
		}
	}
	return nil
}

// refill reads on if all of a head has been merged.
func (m *Merge) refill(ctx context.Context, h *head, job *task.Job) error {
	for h.next == len(h.times) && m.err == nil {
		var got bool
		got, m.err = h.read(ctx, &h.chunk)
		if !got {
			break
		}
		m.time(h, job.Tables)
		job.Chunk.Warnings = append(job.Chunk.Warnings, h.chunk.Warnings...)
	}
	if len(job.Runs) > 0 {
		return nil
	}
	return m.err
}

func (m *Merge) time(h *head, tables *catalog.Tables) {
	h.chunk.Decode()
	if m.batch == nil {
		m.batch = event.NewBatch(m.layout)
	}
	h.times, h.next = h.times[:0], 0
	for i := range h.chunk.Records {
		if message := h.chunk.Records[i].Message; message != nil && h.ByTimestamp {
			h.times = append(h.times, message.Timestamp)
			continue
		}
		m.batch.Reset()
		e := m.batch.Add()
		h.Intake.Read(e, &h.chunk.Records[i], tables.Lookup)
		h.times = append(h.times, e.Time)
	}
	for i, at := range h.times {
		if i+1 < len(h.times) && Leaps(h.times[i+1], at) && (h.last == event.NoTime || Leaps(h.last, at)) {
			h.times[i] = h.times[i+1]
		}
		h.last = h.times[i]
	}
}

func copyRecord(record source.Record, to *source.Chunk) source.Record {
	arena := &to.Arena
	if record.Message != nil {
		record.Message = copyMessage(*record.Message, to)
	}
	plain := len(record.JSON) > 0 && len(record.Raw) == len(record.JSON) && &record.Raw[0] == &record.JSON[0]
	if record.JSON != nil {
		record.JSON = arena.Copy(record.JSON)
	}
	if plain {
		record.Raw = record.JSON
	} else if record.Raw != nil {
		record.Raw = arena.Copy(record.Raw)
	}
	return record
}

func copyMessage(message event.Message, to *source.Chunk) *event.Message {
	keep := func(data []byte) []byte {
		if len(data) == 0 {
			return data[:0:0] // empty is not absent
		}
		return to.Arena.Copy(data)
	}
	first := len(to.Headers)
	for _, header := range message.Headers {
		to.Headers = append(to.Headers, event.Header{Name: header.Name, Value: keep(header.Value)})
	}
	message.Key, message.KeyJSON, message.Headers = keep(message.Key), keep(message.KeyJSON), to.Headers[first:]
	to.Messages = append(to.Messages, message)
	return &to.Messages[len(to.Messages)-1]
}
