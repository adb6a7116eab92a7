package xlsx

import (
	"errors"
	"fmt"
	"io"

	"example.com/garnish/internal/format/stream"
)

// EOL ends a row. The line breaks within cells are LF, so that lines are
// numbered as the sheet's rows are.
const EOL = '\r'

// measuredRows is how many rows settle which columns a sheet has.
const measuredRows = 1000

// Rows is a stream.Converter of one sheet.
type Rows struct {
	cells   *cells // nil if no sheet has data
	columns span
	warn    func(message string)
	written int   // how many rows
	end     error // what came in place of the cell that is next

	lastRows     map[place]int // see loadMerges
	merges       map[int]merge // the latest in each column
	fillsNumbers bool
}

// Open returns the rows of the named sheet, or of the only one that has data.
// It tells warn of the first cell that holds an error such as #N/A. merged is the
// setting of that name.
func Open(file *io.SectionReader, name, merged string, warn func(message string)) (*Rows, error) {
	book, err := openWorkbook(file)
	if err != nil {
		return nil, err
	}
	chosen, err := book.choose(name)
	if chosen == nil {
		return &Rows{end: io.EOF}, err
	}
	r := &Rows{warn: warn, merges: map[int]merge{}, fillsNumbers: merged == "fill"}
	if merged != "first" {
		r.lastRows, err = book.loadMerges(chosen)
		if err != nil {
			return nil, err
		}
	}
	r.columns, err = book.measure(chosen, measuredRows)
	if err != nil {
		return nil, err
	}
	r.cells, err = book.openCells(chosen)
	if err != nil {
		return nil, err
	}
	r.end = r.cells.next()
	return r, nil
}

// AppendRecord implements stream.Converter.
func (r *Rows) AppendRecord(dst []byte) (_ []byte, err error) {
	if r.end != nil {
		return nil, r.end
	}
	c, column := r.cells, r.columns.first
	r.written++
	if r.written < c.row {
		return append(dst, EOL), nil
	}
	for ; r.end == nil && c.row == r.written; r.end = c.next() {
		if c.column < r.columns.first || c.column > r.columns.end {
			return nil, fmt.Errorf("cell %s lies outside the table; clear it, or give its column a name", c.name())
		}
		if c.kind == "e" && r.warn != nil {
			r.warn(fmt.Sprintf("cell %s holds the error %.20s; such cells are read as null", c.name(), c.content))
			r.warn = nil
		}
		dst, err = r.appendEmpty(dst, column, c.column)
		if err != nil {
			return nil, err
		}
		start := len(dst)
		dst, err = c.appendCSV(dst)
		if err != nil {
			return nil, err
		}
		r.noteMerge(dst[start:])
		dst = append(dst, ',')
		column = c.column + 1
		if len(dst) > stream.MaxRecordBytes {
			return nil, fmt.Errorf("row %d: %w", c.row, stream.ErrTooLong)
		}
	}
	if r.end != nil && !errors.Is(r.end, io.EOF) {
		return nil, r.end // the row may not be whole
	}
	dst, err = r.appendEmpty(dst, column, r.columns.end+1)
	if err != nil {
		return nil, err
	}
	dst[len(dst)-1] = EOL // in place of the last comma
	return dst, nil
}

// Close implements stream.Converter.
func (r *Rows) Close() error {
	if r.cells == nil {
		return nil
	}
	return r.cells.Close()
}
