package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"example.com/garnish/internal/base/tempfile"
	"example.com/garnish/internal/format/parquet"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/format/xlsx"
)

// maxCopiedBytes bounds the temporary copy of a binary file that is packed or piped.
const maxCopiedBytes = 16 << 30

// Stored is content that may be a file which can be read in any order.
type Stored interface {
	// Section returns all of the content, or nil if it can only be streamed.
	Section() *io.SectionReader
}

func isBinary(format string) bool { return format == XLSX || format == Parquet }

// binaryKinds lists the binary formats that are most often taken for another.
var binaryKinds = [...]struct{ magic, format, advice string }{
	{"PK\x03\x04", XLSX, "this is a ZIP archive or a workbook; unpack it, save it as .xlsx or CSV, or set format: xlsx"},
	{"\xD0\xCF\x11\xE0", "", "this is an .xls workbook, or one with a password; save it as .xlsx or CSV, without a password"},
	{"PAR1\x15", Parquet, "this is a Parquet file; set format: parquet"},
	{"SQLite format 3\x00", "", "this is an SQLite database; read it with sql: {url: sqlite:PATH, query: ...}"},
}

// checkKind refuses content whose first bytes belong to another format.
func (r *Reader) checkKind(sample []byte) error {
	if bytes.HasPrefix(sample, []byte("PK")) && bytes.Contains(sample[:min(len(sample), 100)], []byte("vnd.oasis.opendocument")) {
		return fmt.Errorf("%s: this is an OpenDocument file; save it as .xlsx or CSV", r.in.Origin)
	}
	for _, kind := range binaryKinds {
		if bytes.HasPrefix(sample, []byte(kind.magic)) && kind.format != r.format {
			return fmt.Errorf("%s: %s", r.in.Origin, kind.advice)
		}
	}
	if r.format == XLSX && !bytes.HasPrefix(sample, []byte("PK")) {
		return fmt.Errorf("%s: this is not an .xlsx workbook; if it is text, set format to say which kind", r.in.Origin)
	}
	return nil
}

// convert puts the text of a binary file's records in the place of its bytes.
func (r *Reader) convert(content io.Reader) error {
	file, err := r.sectionOf(content, maxCopiedBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", r.in.Origin, err)
	}
	sample := make([]byte, 100)
	size, _ := file.ReadAt(sample, 0) // a fault will come again
	if size == 0 {
		return fmt.Errorf("%s: the file is empty; save or copy it again", r.in.Origin)
	}
	if err := r.checkKind(sample[:size]); err != nil {
		return err
	}
	converter, eol, err := r.openConverter(file)
	if err != nil {
		return fmt.Errorf("%s: %w", r.in.Origin, err)
	}
	r.in.Convert(converter, eol)
	r.mark.Encoding = stream.UTF8
	r.mark.EOL = eol
	r.closers = append(r.closers, converter)
	return nil
}

func (r *Reader) openConverter(file *io.SectionReader) (_ stream.Converter, eol byte, err error) {
	if r.format == XLSX {
		rows, err := xlsx.Open(file, r.series.opts.Source.Sheet, r.series.opts.Source.Merged, func(message string) { r.warn("errors", message) })
		return rows, xlsx.EOL, err
	}
	rows, err := parquet.Open(file)
	if err == nil {
		r.columns = rows.Columns()
	}
	return rows, '\n', err
}

// sectionOf returns content in a form that can be read in any order, since both
// binary formats have their index at the end.
func (r *Reader) sectionOf(content io.Reader, maxBytes int64) (*io.SectionReader, error) {
	if stored, ok := content.(Stored); ok {
		if file := stored.Section(); file != nil {
			return file, nil
		}
	}
	file, err := tempfile.New("garnish-*." + r.format)
	if err != nil {
		return nil, fmt.Errorf("cannot copy it to a temporary file: %w", err)
	}
	r.closers = append(r.closers, file)
	size, err := io.Copy(file, io.LimitReader(content, maxBytes+1))
	switch {
	case errors.Is(err, stream.ErrPending):
		return nil, fmt.Errorf("%s cannot be read as it arrives; save it to a file", r.format)
	case size > maxBytes:
		return nil, fmt.Errorf("it unpacks to more than the limit of %d GiB; save it as a plain file", maxBytes>>30)
	}
	return io.NewSectionReader(file, 0, size), err
}
