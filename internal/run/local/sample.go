package local

import (
	"context"
	"slices"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// Sample returns, by input, the shape of up to limit events from where it stands,
// which will still be processed. With patient it waits until some input has an
// event, or none can have.
func (r *Runner) Sample(ctx context.Context, tables load.Set, limit int, patient bool) (map[string]*intake.Sample, error) {
	defer r.markPeeked()
	views := r.Chain.Env.NewTables()
	samples := map[string]*intake.Sample{}
	for _, in := range r.Inputs {
		samples[in.Intake.Name] = in.Intake.NewSample(r.Chain.Env.Layout, limit)
	}
	for {
		if err := r.addListedEarly(ctx); err != nil {
			return nil, err
		}
		tables.Pin(views)
		possible := false
		stopped := ctx.Err() // a round that begins after a stop finds all that a pipe has given
		for _, in := range r.inputs {
			if in.hasPeekedEvents() {
				continue
			}
			if err := in.sample(ctx, samples[in.Intake.Name], views, r.ChunkBytes); err != nil {
				return nil, err
			}
			patient = patient && !in.hasPeekedEvents()
			possible = possible || !in.exhausted()
		}
		if r.grown.Load() && stopped == nil {
			continue
		}
		if !patient || !possible {
			return samples, nil
		}
		if err := r.keepStarts(); err != nil {
			return nil, err
		}
		if stopped != nil {
			return nil, stopped
		}
		r.doze(ctx)
		if len(r.tableFault) > 0 {
			return nil, <-r.tableFault
		}
	}
}

// Resumed reports whether an earlier run got as far as its first commit.
func (r *Runner) Resumed() bool {
	return r.Durable && HasCheckpoint(r.Store) && !r.saved.Unstarted
}

func (in *input) sample(ctx context.Context, sample *intake.Sample, tables *catalog.Tables, chunkBytes int) error {
	sample.Renew() // each partition of a topic may have events of its own kind
	for !sample.Full() {
		chunk := &source.Chunk{Size: chunkBytes}
		got, err := in.readSource(ctx, chunk)
		if err != nil && in.hasPeekedEvents() {
			in.peekErr = err // the events before it are written first
			break
		}
		if err != nil {
			return err
		}
		if !got {
			break
		}
		chunk.Decode()
		in.peek(chunk)
		sample.Add(chunk, tables.Lookup)
	}
	return nil
}

// peek keeps a chunk for later. The wait for a first event may be long, so of those
// that only move the position, only the last is kept.
func (in *input) peek(chunk *source.Chunk) {
	if !in.hasPeekedEvents() {
		in.peeked = nil
	}
	in.peeked = append(in.peeked, chunk)
}

// hasPeekedEvents does not count the records that only move the position.
func (in *input) hasPeekedEvents() bool {
	isEvent := func(record source.Record) bool { return !record.Filler }
	return slices.ContainsFunc(in.peeked, func(chunk *source.Chunk) bool { return slices.ContainsFunc(chunk.Records, isEvent) })
}

// markPeeked says that whatever has been read ahead is still to be read.
func (r *Runner) markPeeked() {
	for _, in := range r.inputs {
		if len(in.peeked) > 0 {
			in.status = task.Reading
		}
	}
}
