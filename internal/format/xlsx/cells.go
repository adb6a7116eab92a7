package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The size of a sheet in Excel.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

// cells goes through the cells of a sheet that are not empty.
type cells struct {
	io.Closer
	book   *workbook
	tokens *tokens

	// The present cell, whose row and column count from 1.
	row, column int
	kind, style string
	content     []byte
}

func (w *workbook) openCells(s *sheet) (*cells, error) {
	content, err := w.open(s.part, maxSheetBytes, sheetCost)
	if err != nil {
		return nil, err
	}
	return &cells{Closer: content, book: w, tokens: newTokens(content)}, nil
}

// next moves to the next cell, or returns io.EOF.
func (c *cells) next() error {
	for {
		element, err := c.tokens.next("row", "c")
		if errors.Is(err, io.EOF) {
			return err
		} else if err == nil {
			err = c.moveTo(element)
		}
		if err != nil {
			return damaged(err)
		}
		if element.Name.Local == "row" {
			continue
		}
		var hasFormula bool
		c.content, hasFormula, err = c.tokens.appendContent(c.content[:0])
		if err != nil {
			return damaged(err)
		}
		c.kind = attribute(element, "t")
		c.style = attribute(element, "s")
		if len(c.content) > 0 || hasFormula && c.kind != "str" {
			return nil
		}
	}
}

// moveTo takes the place of a row or a cell, which need not say it if it is the next.
func (c *cells) moveTo(element xml.StartElement) error {
	place := attribute(element, "r")
	if element.Name.Local == "row" {
		row := c.row + 1
		if place != "" {
			row, _ = strconv.Atoi(place) // 0 is refused
		}
		if row <= c.row || row > maxRows {
			return fmt.Errorf("row %d follows row %d", row, c.row)
		}
		c.row, c.column = row, 0
		return nil
	}
	column := columnOf(strings.TrimRight(place, "0123456789"))
	if place == "" {
		column = c.column + 1
	}
	if c.row == 0 || column <= c.column || column > maxColumns {
		return fmt.Errorf("cell %.20q is out of place", place)
	}
	c.column = column
	return nil
}

// columnOf returns the number of the column with these letters, or one past the last.
func columnOf(letters string) (column int) {
	for _, letter := range letters {
		column = min(26*column+int(letter&^0x20-'A')+1, maxColumns+1)
	}
	return column
}

// name returns the present cell's name, such as B7.
func (c *cells) name() string {
	name := strconv.Itoa(c.row)
	for n := c.column; n > 0; n = (n - 1) / 26 {
		name = string(rune('A'+(n-1)%26)) + name
	}
	return name
}

// appendCSV appends the present cell. Only text has quotes.
func (c *cells) appendCSV(dst []byte) ([]byte, error) {
	if len(c.content) == 0 {
		return nil, fmt.Errorf("the formula in %s has never been calculated; open the workbook in a spreadsheet and save it", c.name())
	}
	text, ok := c.content, true
	switch c.kind {
	case "e":
		return dst, nil
	case "b":
		return strconv.AppendBool(dst, string(text) == "1" || string(text) == "true"), nil
	case "s":
		text, ok = c.book.strings.at(text)
	case "", "n":
		var s style
		if i, _ := strconv.Atoi(c.style); 0 <= i && i < len(c.book.styles) {
			s = c.book.styles[i]
		}
		dst, ok = s.appendNumber(dst, text, c.book.from)
		if ok {
			return dst, nil
		}
	}
	if !ok {
		return nil, damaged(fmt.Errorf("cell %s holds %.40q", c.name(), c.content))
	}
	if len(text) == 0 {
		return dst, nil
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(unescaped(text), []byte(`"`), []byte(`""`))...), '"'), nil
}

// span is the columns from first to end, both included. It is zero if there are none.
type span struct{ first, end int }

// measure returns the columns that are in use in so many rows of a sheet.
func (w *workbook) measure(s *sheet, rows int) (columns span, err error) {
	c, err := w.openCells(s)
	if err != nil {
		return columns, err
	}
	defer c.Close()
	for row := 0; ; row = c.row {
		if err := c.next(); errors.Is(err, io.EOF) {
			return columns, nil
		} else if err != nil {
			return columns, err
		}
		if c.row != row {
			rows--
			if rows < 0 {
				return columns, nil
			}
		}
		if columns.end == 0 {
			columns.first = c.column
		}
		columns = span{min(columns.first, c.column), max(columns.end, c.column)}
	}
}
