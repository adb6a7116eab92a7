package lake

import (
	"errors"
	"io"

	"example.com/garnish/internal/base/compressed"
	"example.com/garnish/internal/format/csv"
	"example.com/garnish/internal/format/inferred"
	"example.com/garnish/internal/format/parquet"
)

// errMisfit says that an event needs a wider schema.
var errMisfit = errors.New("an event does not fit the columns")

// Format says how events are written.
type Format struct {
	// Name is jsonl, json, csv, tsv or parquet.
	Name        string
	Compression compressed.Format
	// Columns is nil unless the user has chosen them.
	Columns      []string
	KeepFormulas bool
}

func (f Format) isParquet() bool   { return f.Name == "parquet" }
func (f Format) isDelimited() bool { return f.Name == "csv" || f.Name == "tsv" }
func (f Format) hasSchema() bool   { return f.isParquet() || f.isDelimited() && f.Columns == nil }

// usualRatio is the bytes of JSON for each byte of a file, until that has been measured.
func (f Format) usualRatio() float64 {
	if f.isParquet() || f.Compression != compressed.None {
		return 4
	}
	return 1
}

// slabBytes is how much JSON one core takes at a time. No row group of Parquet spans two.
func (f Format) slabBytes() int {
	if f.isParquet() {
		return 128 << 20
	}
	return 32 << 20
}

func (f Format) codec(schema *inferred.Schema) codec {
	switch {
	case f.isParquet():
		return parquetCodec{parquet.NewLayout(schema)}
	case f.isDelimited():
		return f.delimitedCodec(schema)
	case f.Name == "json":
		return textCodec{compression: f.Compression, head: "[\n", separator: ",\n", tail: "\n]\n"}
	}
	return textCodec{compression: f.Compression, separator: "\n", tail: "\n"}
}

func (f Format) delimitedCodec(schema *inferred.Schema) textCodec {
	header := f.Columns
	if header == nil {
		header = schema.Paths()
	}
	rows := f.rowEncoder(header)
	return textCodec{compression: f.Compression, head: string(rows.AppendHeader(nil)), rows: rows, dropsFields: f.Columns != nil}
}

func (f Format) rowEncoder(header []string) *csv.Encoder {
	delimiter := byte(',')
	if f.Name == "tsv" {
		delimiter = '\t'
	}
	rows := csv.NewEncoder(header, delimiter)
	rows.KeepFormulas = f.KeepFormulas
	return rows
}

// codec is a format with its columns settled. Any goroutine may use it.
type codec interface {
	newEncoder() encoder
	newFile(w io.Writer) (framing, error)
}

// encoder makes segments: runs of events that are encoded and compressed, and can stand anywhere in a file.
type encoder interface {
	// Add reports false for an event that needs a wider schema. The encoder is then of no more use.
	Add(event []byte) bool
	// Size returns about how much memory the events take.
	Size() int
	// Flush appends the segment, and starts another.
	Flush(dst []byte) ([]byte, error)
}

// framing makes a file of segments.
type framing interface {
	Append(segment []byte) error
	Close() error
}

type parquetCodec struct{ layout *parquet.Layout }

func (c parquetCodec) newEncoder() encoder                  { return c.layout.NewRowGroup() }
func (c parquetCodec) newFile(w io.Writer) (framing, error) { return c.layout.NewWriter(w) }
