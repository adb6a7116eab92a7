// Package parquet reads and writes Parquet files.
//
// [Rows] spells a file as JSON Lines, a page of each column at a time. Values read as they
// do in the other formats with a schema.
//
// To write, a [Layout] gives the columns, a [RowGroup] on each core takes JSON straight
// apart into them, and a [Writer] puts the row groups in a file.
package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"example.com/garnish/internal/format/logical"
)

// Rows is a stream.Converter of one file.
type Rows struct {
	file   *parquet.File
	root   *node
	groups int          // how many row groups have been opened
	group  parquet.Rows // nil between groups
	left   int64        // rows of that group
	number int64        // of the latest row, from 1

	row    [1]parquet.Row
	values assembly
}

func damaged(err error) error {
	return fmt.Errorf("the Parquet file is damaged, cut short or encrypted (%w); write or copy it again", err)
}

// survive makes an error of a panic, which is how the library meets some damage.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}

// Open reads the file's schema.
func Open(file *io.SectionReader) (_ *Rows, err error) {
	defer survive(&err)
	footer, err := readFooter(file)
	if err != nil {
		return nil, err
	}
	r := &Rows{}
	r.root, err = parseSchema(footer.Schema)
	if err != nil {
		return nil, err
	}
	r.file, err = parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), codecs)
	if err != nil {
		return nil, damaged(err)
	}
	r.values = make(assembly, r.root.endLeaf)
	return r, nil
}

// Columns returns the names of the top-level fields.
func (r *Rows) Columns() (names []string) {
	for _, field := range r.root.children {
		names = append(names, field.name)
	}
	return names
}

// AppendRecord implements stream.Converter.
func (r *Rows) AppendRecord(dst []byte) (_ []byte, err error) {
	defer survive(&err)
	for r.left <= 0 {
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	r.left, r.number = r.left-1, r.number+1
	if n, err := r.group.ReadRows(r.row[:]); n == 0 {
		if err == nil || errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, damaged(fmt.Errorf("row %d: %s", r.number, err.Error())) // no cause may pass for the file's end
	}
	clear(r.values)
	r.row[0].Range(func(leaf int, values []parquet.Value) bool {
		r.values[leaf] = values
		return true
	})
	dst, err = r.values.appendValue(dst, r.root)
	if err == nil && len(dst) > logical.MaxBytes {
		err = logical.ErrTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("row %d: %w", r.number, err)
	}
	return append(dst, '\n'), nil
}

func (r *Rows) nextGroup() error {
	if err := r.Close(); err != nil {
		return damaged(err)
	}
	if r.groups == len(r.file.RowGroups()) {
		return io.EOF
	}
	if err := checkPages(r.file, &r.file.Metadata().RowGroups[r.groups]); err != nil {
		return err
	}
	group := r.file.RowGroups()[r.groups]
	r.group = group.Rows()
	r.left = group.NumRows()
	r.groups++
	return nil
}

// Close implements stream.Converter.
func (r *Rows) Close() (err error) {
	defer survive(&err)
	if group := r.group; group != nil {
		r.group = nil
		return group.Close()
	}
	return nil
}
