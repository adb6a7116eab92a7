package local

import (
	"context"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/task"
)

// mostChunksMerged bounds the size of a job.
const mostChunksMerged = 2

// merge interleaves several inputs by (time, input, position). Records with no
// time come first. A live input that has nothing to read holds no other back.
type merge struct {
	heads []*head
	batch *event.Batch
	err   error // met while records before it were still to be delivered
}

// head is the part of an input that has been read but not merged.
type head struct {
	*input
	chunk source.Chunk
	times []event.Time // of chunk.Records
	next  int
}

// arrangeInputs takes in the inputs that have been opened since the last call.
func (r *Runner) arrangeInputs() {
	if len(r.inputs) == 1 {
		r.fill = r.fillFromOne
		return
	}
	if r.merge == nil {
		r.merge = &merge{batch: event.NewBatch(r.Chain.Env.Layout)}
	}
	for _, in := range r.inputs[len(r.merge.heads):] {
		r.merge.heads = append(r.merge.heads, &head{input: in, chunk: source.Chunk{Size: r.ChunkBytes}})
	}
	r.fill = r.merge.fill
}

// fill ends a job where an input's chunk ends. So an input's end is always seen
// between the same two records, whatever the size of the chunks.
func (m *merge) fill(ctx context.Context, job *task.Job) error {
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
		if h.next++; h.next == len(h.times) {
			return m.refill(ctx, h, job)
		}
		// The chunks of many partitions may all end together.
		if size += len(h.chunk.Records[h.next-1].JSON); size > mostChunksMerged*job.Chunk.Size {
			return nil
		}
	}
}

// refill reads on if all of a head has been merged.
func (m *merge) refill(ctx context.Context, h *head, job *task.Job) error {
	for h.next == len(h.times) && m.err == nil {
		var got bool
		if got, m.err = h.read(ctx, &h.chunk); !got {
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

func (m *merge) time(h *head, tables *step.Tables) {
	h.chunk.Decode()
	h.times, h.next = h.times[:0], 0
	for i := range h.chunk.Records {
		if message := h.chunk.Records[i].Message; message != nil && h.Topic.ByTimestamp {
			h.times = append(h.times, message.Timestamp)
			continue
		}
		m.batch.Reset()
		e := m.batch.Add()
		h.Intake.Read(e, &h.chunk.Records[i], tables.Lookup)
		h.times = append(h.times, e.Time)
	}
}

func copyRecord(record source.Record, to *source.Chunk) source.Record {
	arena := &to.Arena
	if record.Message != nil {
		record.Message = copyMessage(*record.Message, to)
	}
	if record.JSON != nil {
		record.JSON = arena.Copy(record.JSON)
	}
	if record.Raw != nil {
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
