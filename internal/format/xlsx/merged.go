package xlsx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/stream"
)

// A range of merged cells keeps its value in its first cell, and shows it beside each of
// its rows. So a key or a label is repeated in those. An amount is not unless the user
// says so, since it would then be summed once for each.

// place is a cell's row and column, from 1.
type place struct{ row, column int }

// merge is a range that spans rows and whose first cell has been read.
type merge struct {
	lastRow int
	value   []byte // as CSV
	inDoubt bool   // it may be an amount
}

var mergeCell = regexp.MustCompile(`^(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)`)

// loadMerges returns the last row of each range that spans rows, by its first cell. They
// are listed after all the cells, which it passes over without parsing them as XML.
func (w *workbook) loadMerges(s *sheet) (map[place]int, error) {
	const shortestTag, bytesPerRange = len(`mergeCell ref="A1:A2"`), 64
	content, err := w.open(s.part, maxSheetBytes, sheetCost)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	lastRows := map[place]int{}
	for tags := bufio.NewReader(content); ; {
		tag, err := tags.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			return lastRows, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, damaged(err)
		}
		if len(tag) < shortestTag || tag[1] == ' ' {
			continue
		}
		match := mergeCell.FindSubmatch(tag)
		if match == nil {
			continue
		}
		first, _ := strconv.Atoi(string(match[2])) // a row that is out of range is never met
		last, _ := strconv.Atoi(string(match[3]))
		if last > first {
			lastRows[place{first, columnOf(string(match[1]))}] = last
		}
		if err := stream.CheckMemory("the merged cells", int64(len(lastRows))*bytesPerRange); err != nil {
			return nil, err
		}
	}
}

// noteMerge keeps the value of the present cell if the rows below share it.
func (r *Rows) noteMerge(value []byte) {
	c := r.cells
	lastRow := r.lastRows[place{c.row, c.column}]
	if lastRow == 0 {
		return
	}
	inDoubt := !r.fillsNumbers && c.column > r.columns.first && event.IsNumber(value)
	r.merges[c.column] = merge{lastRow: lastRow, value: slices.Clone(value), inDoubt: inDoubt}
}

// appendEmpty appends the cells from one column up to another, which have no value unless
// a merge above gives them one. Each is followed by a comma.
func (r *Rows) appendEmpty(dst []byte, from, to int) ([]byte, error) {
	for column := from; column < to && len(dst) <= stream.MaxRecordBytes; column++ {
		if m := r.merges[column]; r.written <= m.lastRow {
			if m.inDoubt {
				return nil, fmt.Errorf("row %d shares the number %s with the row above, in merged cells; "+
					"set merged: fill to give it to each of those rows, or merged: first to give it only to the first", r.written, m.value)
			}
			dst = append(dst, m.value...)
		}
		dst = append(dst, ',')
	}
	return dst, nil
}
