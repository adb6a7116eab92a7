package local

import (
	"context"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/feed"
	"example.com/garnish/internal/shape"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/task"
)

const mostSampleBytes = 16 << 20

// Sample returns the shape of up to limit events from the start of each input,
// which will still be processed. With patient it waits until some input has an
// event, or none can have.
func (r *Runner) Sample(ctx context.Context, tables feed.Set, limit int, patient bool) (*shape.Shape, error) {
	views := r.Chain.Env.NewTables()
	for {
		tables.Pin(views)
		events, possible, closed := new(shape.Shape), false, true
		for _, in := range r.inputs {
			own, err := in.sample(ctx, event.NewBatch(r.Chain.Env.Layout), views, r.ChunkBytes, limit)
			if err != nil {
				return nil, err
			}
			events.Merge(own)
			patient = patient && len(in.peeked) == 0
			possible, closed = possible || !in.exhausted(), closed && own.Closed
		}
		if events.Closed = closed; !patient || !possible {
			return events, nil
		}
		if r.doze(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if len(r.tableFault) > 0 {
			return nil, <-r.tableFault
		}
	}
}

func (in *input) sample(ctx context.Context, batch *event.Batch, tables *step.Tables, chunkBytes, limit int) (*shape.Shape, error) {
	events, size := new(shape.Shape), 0
	for limit > 0 && size < mostSampleBytes {
		chunk := &source.Chunk{Size: chunkBytes}
		got, err := in.readSource(ctx, chunk)
		if err != nil && len(in.peeked) > 0 {
			in.peekErr = err // the events before it are written first
			break
		}
		if err != nil {
			return nil, err
		}
		if !got {
			break
		}
		chunk.Decode()
		in.peeked = append(in.peeked, chunk)
		events.Merge(in.Intake.ShapeOf(chunk.Columns))
		for i := 0; i < len(chunk.Records) && limit > 0 && size < mostSampleBytes; i++ {
			batch.Reset()
			e := batch.Add()
			if in.Intake.Read(e, &chunk.Records[i], tables.Lookup); e.Fate == event.Active {
				events.Observe(e.JSON())
			}
			limit, size = limit-1, size+len(chunk.Records[i].JSON)+len(chunk.Records[i].Raw)
		}
	}
	if len(in.peeked) > 0 {
		in.status = task.Reading
	}
	return events, nil
}
