package intake

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/shape"
)

const maxSampleBytes = 16 << 20

// Sample is the shape of a source's first events.
type Sample struct {
	Events *shape.Shape

	intake        *Intake
	batch         *event.Batch
	records, left int
	bytesLeft     int
}

// NewSample returns a sample that takes up to so many records.
func (in *Intake) NewSample(layout *event.Layout, records int) *Sample {
	return &Sample{Events: new(shape.Shape), intake: in, batch: event.NewBatch(layout), records: records, left: records, bytesLeft: maxSampleBytes}
}

// Renew makes room for as many records again, though for no more bytes.
func (s *Sample) Renew() { s.left = s.records }

// Full reports that the sample takes no more records.
func (s *Sample) Full() bool { return s.left <= 0 || s.bytesLeft <= 0 }

// Add takes a decoded chunk's columns, and as many of its records as there is room for.
func (s *Sample) Add(chunk *source.Chunk, lookup expr.Lookup) {
	s.Events.Merge(s.intake.SeeColumns(chunk.Columns))
	for i := 0; i < len(chunk.Records) && !s.Full(); i++ {
		s.AddRecord(&chunk.Records[i], lookup)
		s.left--
		s.bytesLeft -= len(chunk.Records[i].JSON) + len(chunk.Records[i].Raw)
	}
}

// AddRecord takes one record, even if the sample is full.
func (s *Sample) AddRecord(record *source.Record, lookup expr.Lookup) {
	s.batch.Reset()
	e := s.batch.Add()
	s.intake.Read(e, record, lookup)
	if e.Fate == event.Active {
		s.Events.Observe(e.JSON())
	}
}
