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

// heir stands for the next sender that has state.
const heir = "*"

// Single is a destination that is one Parquet file. It is sent a run's events when the run ends.
// A file that the same sender wrote keeps its rows. Any other is replaced, but only by a run that
// succeeds: until then, one that can be resumed has its rows in the partial file.
type Single struct {
	target    file.Target
	converter *converter

	// The one task that writes a local file makes one call at a time.
	isFresh      bool // the run's state does not know the file
	hasDelivered bool
	isPartial    bool // the last delivery's rows are in the partial file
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

// Begin leaves the file's rows to a state that has come from a savepoint, and so has a new sender.
func (s *Single) Begin(ctx context.Context, start file.Start) error {
	s.isFresh = start.Fresh && !start.Restored
	if !start.Restored {
		return nil
	}
	for _, path := range []string{s.target.Partial(), s.target.Path} {
		old, err := openOld(path, func(string) bool { return true })
		if err != nil {
			return err
		}
		if old != nil {
			return s.rewrite(ctx, path != s.target.Path, old, connector.Shipment{Sender: heir, Batches: noBatches{}})
		}
	}
	return nil
}

// Finish publishes the partial file. A run that has had no events, and has no earlier rows to keep, leaves a file with none.
func (s *Single) Finish(ctx context.Context) error {
	hasRowsWaiting := s.isPartial || !s.hasDelivered && !s.isFresh && exists(s.target.Partial())
	switch {
	case hasRowsWaiting:
		return s.target.PublishPartial()
	case s.hasDelivered, !s.isFresh && exists(s.target.Path):
		return nil
	}
	return s.Deliver(ctx, connector.Shipment{Batches: noBatches{}})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

type noBatches struct{ connector.Batches }

func (noBatches) Len() int { return 0 }

// Deliver implements connector.Destination.
func (s *Single) Deliver(ctx context.Context, shipment connector.Shipment) error {
	isOurs := func(sender string) bool {
		return sender != "" && sender == shipment.Sender || sender == heir && shipment.Resumable
	}
	old, err := openOld(s.target.Partial(), isOurs)
	isPartial := old != nil
	if old == nil && err == nil {
		old, err = openOld(s.target.Path, isOurs)
		isPartial = old == nil && shipment.Resumable && s.target.HoldsData()
	}
	if err != nil {
		return err
	}
	if old == nil || old.sequence < shipment.Sequence {
		err = s.rewrite(ctx, isPartial, old, shipment)
	}
	old.close()
	s.hasDelivered, s.isPartial = err == nil, isPartial
	return err
}

func (s *Single) rewrite(ctx context.Context, partial bool, old *oldFile, shipment connector.Shipment) error {
	defer old.close()
	return s.target.Rewrite(partial, func(w io.Writer) error {
		defer old.close() // not every system can replace a file that is open
		return s.write(ctx, w, old, shipment)
	})
}

// oldFile is a file whose rows are to be kept.
type oldFile struct {
	file     *os.File
	content  *io.SectionReader
	sequence int64
	schema   *inferred.Schema
	layout   *parquet.Layout
}

// openOld returns nil unless the file at path is from a sender that passes a test.
func openOld(path string, isOurs func(sender string) bool) (*oldFile, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	content, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	old := &oldFile{file: content, content: io.NewSectionReader(content, 0, info.Size())}
	notes, _ := parquet.ReadNotes(old.content) // what is not Parquet is not ours
	if sender, isKnown := notes[senderNote]; !isKnown || !isOurs(sender) {
		return nil, content.Close()
	}
	if err := old.readNotes(notes); err != nil {
		old.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return old, nil
}

func (o *oldFile) readNotes(notes map[string]string) (err error) {
	o.schema, err = inferred.Decode([]byte(notes[schemaNote]))
	if err != nil {
		return err
	}
	o.layout = parquet.NewLayout(o.schema)
	o.sequence, err = strconv.ParseInt(notes[sequenceNote], 10, 64)
	return err
}

// close takes nil, and may be repeated.
func (o *oldFile) close() {
	if o != nil {
		o.file.Close()
	}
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
		if err == nil {
			err = c.appendAll(out, segments)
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

func (c *conversion) appendAll(out framing, segments []piece) (err error) {
	var content []byte
	for _, segment := range segments {
		content, err = c.scratch.read(segment, content)
		if err == nil {
			err = out.Append(content)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
