package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/format/inferred"
	"example.com/garnish/internal/format/parquet"
)

// The keys of the metadata by which a file is known again. The schema's version covers them all.
const (
	senderNote   = "garnish.sender"
	sequenceNote = "garnish.sequence"
	schemaNote   = "garnish.schema"
)

// Single is a destination that is one Parquet file. It is sent a run's events at the end.
// A file that the same sender wrote keeps its rows, and any other is replaced.
type Single struct {
	target    file.Target
	converter *converter
	// isStale says that the file, if there is one, is from before the run's state.
	isStale atomic.Bool
}

// NewSingle touches no file. columns is nil unless the user has chosen them.
func NewSingle(path string, columns []string) *Single {
	format := Format{Name: "parquet", Columns: columns}
	return &Single{target: file.Target{Path: path}, converter: newConverter(format, nil, math.MaxInt64)}
}

// Probe implements connector.Prober.
func (s *Single) Probe(context.Context) error { return s.target.CheckRewritable() }

// Gather implements connector.Gatherer.
func (*Single) Gather() (wait time.Duration, bytes int64) { return math.MaxInt64, math.MaxInt64 }

// Begin is as for a [Series].
func (s *Single) Begin(_ context.Context, start file.Start) error {
	s.isStale.Store(start.Fresh)
	return nil
}

// Finish writes a file with no rows, if the run has had no events and no earlier one's are to stay.
func (s *Single) Finish(ctx context.Context) error {
	_, err := os.Stat(s.target.Path)
	if !s.isStale.Load() && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.Deliver(ctx, connector.Shipment{Batches: noBatches{}})
}

type noBatches struct{ connector.Batches }

func (noBatches) Len() int { return 0 }

// errRepeat leaves the file as it is.
var errRepeat = errors.New("the file has the shipment")

// Deliver implements connector.Destination.
func (s *Single) Deliver(ctx context.Context, shipment connector.Shipment) error {
	err := s.target.Rewrite(func(content *io.SectionReader, w io.Writer) error {
		old, err := s.readOld(content, shipment)
		if err != nil {
			return err
		}
		return s.write(ctx, w, old, shipment)
	})
	if err != nil && !errors.Is(err, errRepeat) {
		return err
	}
	s.isStale.Store(false)
	return nil
}

// oldFile is a file whose rows are to be kept.
type oldFile struct {
	content *io.SectionReader
	schema  *inferred.Schema
	layout  *parquet.Layout
}

// readOld returns nil if there is no such file.
func (s *Single) readOld(content *io.SectionReader, shipment connector.Shipment) (*oldFile, error) {
	if content == nil || shipment.Sender == "" {
		return nil, nil
	}
	notes, err := parquet.ReadNotes(content)
	if err != nil || notes[senderNote] != shipment.Sender {
		return nil, nil //nolint:nilerr // It is not ours.
	}
	schema, schemaErr := inferred.Decode([]byte(notes[schemaNote]))
	sequence, sequenceErr := strconv.ParseInt(notes[sequenceNote], 10, 64)
	if err := errors.Join(schemaErr, sequenceErr); err != nil {
		return nil, fmt.Errorf("%s: %w", s.target.Path, err)
	}
	if sequence >= shipment.Sequence {
		return nil, errRepeat
	}
	return &oldFile{content: content, schema: schema, layout: parquet.NewLayout(schema)}, nil
}

func (s *Single) write(ctx context.Context, w io.Writer, old *oldFile, shipment connector.Shipment) error {
	schema := new(inferred.Schema)
	var oldRows events
	if old != nil {
		schema, oldRows = old.schema, old.rows
	}
	return s.converter.convert(ctx, shipment, schema, oldRows, func(c *conversion) error {
		layout := c.codec.(parquetCodec).layout
		keepsLayout := old == nil || old.layout.Equal(layout)
		segments, err := c.encodeAll(ctx, oldRows, keepsLayout)
		if err != nil {
			return err
		}
		out, err := layout.NewWriter(w)
		if err == nil && old != nil && keepsLayout {
			err = out.Copy(old.content)
		}
		var segment []byte
		for i := 0; i < len(segments) && err == nil; i++ {
			segment, err = c.scratch.read(segments[i], segment)
			if err == nil {
				err = out.Append(segment)
			}
		}
		if err != nil {
			return err
		}
		out.Notes = map[string]string{
			senderNote: shipment.Sender, sequenceNote: strconv.FormatInt(shipment.Sequence, 10), schemaNote: string(schema.Encode()),
		}
		return out.Close()
	})
}

// encodeAll leaves every event in a segment of the scratch file, after the old rows unless those can be
// copied. A misfit is then known before the file's first byte is written.
func (c *conversion) encodeAll(ctx context.Context, oldRows events, copiesOld bool) (segments []piece, err error) {
	putAside := func(segment []byte) error {
		offset, err := c.scratch.append(segment)
		segments = append(segments, piece{offset: offset, size: int64(len(segment))})
		return err
	}
	if !copiesOld {
		if err := c.encodeAgain(ctx, oldRows, putAside); err != nil {
			return nil, err
		}
	}
	if c.partitions[""] != nil {
		err = c.segments(ctx, "", putAside)
	}
	return segments, err
}

func (c *conversion) encodeAgain(ctx context.Context, rows events, emit func(segment []byte) error) error {
	s := c.newSegmenter(emit)
	for row, err := range rows {
		if err == nil {
			err = s.addProjected(row)
		}
		if err == nil {
			err = errors.Join(s.flushIfFull(), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	return s.close()
}

func (o *oldFile) rows(yield func([]byte, error) bool) {
	rows, err := parquet.Open(o.content)
	if err != nil {
		yield(nil, err)
		return
	}
	defer rows.Close()
	var line []byte
	for {
		line, err = rows.AppendRecord(line[:0])
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if !yield(line[:len(line)-1], nil) {
			return
		}
	}
}
