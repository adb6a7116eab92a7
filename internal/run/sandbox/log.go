package sandbox

import (
	"context"
	"io"

	"example.com/garnish/internal/data/source"
)

// Log is a source in memory. It must not grow while it is being read.
type Log struct {
	Origin  string
	records []source.Record
}

// Append adds a record, and numbers it from 1 unless it has a line.
func (l *Log) Append(record source.Record) {
	record.End = int64(len(l.records) + 1)
	if record.Line == 0 {
		record.Line = record.End
	}
	record.EndLine = record.Line
	l.records = append(l.records, record)
}

// Open implements source.Source.
func (l *Log) Open(_ context.Context, from source.Position) (source.Reader, error) {
	return &logReader{log: l, next: from.Offset}, nil
}

type logReader struct {
	log  *Log
	next int64
}

func (r *logReader) Read(_ context.Context, c *source.Chunk) error {
	c.Reset()
	if r.next == int64(len(r.log.records)) {
		return io.EOF
	}
	c.Start = source.Position{Origin: r.log.Origin, Offset: r.next}
	c.Records = append(c.Records, r.log.records[r.next:]...)
	r.next = int64(len(r.log.records))
	return nil
}

func (*logReader) Close() error { return nil }
