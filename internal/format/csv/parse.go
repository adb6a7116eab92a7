// Package csv reads and writes delimited text. Unlike encoding/csv it keeps
// CRLF within quotes, tells "" from an empty cell, and can cut a text into rows
// without parsing them, so that the parsing is done on all cores.
package csv

import (
	"bytes"
	"errors"

	"slices"

	"example.com/garnish/internal/format/stream"
)

var (
	errUnclosed   = errors.New(`a quoted cell is never closed; the file is cut short, or a quote within a cell is not doubled (""); set quoting: none if quotes are plain text in it`)
	errAfterQuote = errors.New(`a quoted cell goes on after its closing quote; double the quotes within a cell (""), or set quoting: none if they are plain text`)
)

// quoting is how a quoted cell holds a quote.
type quoting string

const (
	doubledQuotes   quoting = ""          // as ""
	backslashQuotes quoting = "backslash" // as \", and a backslash as \\
	noQuotes        quoting = "none"      // no cell is quoted
)

// dialect is how a text separates cells and rows. A quote is special only at
// the start of a cell, so that 5" needs no quoting.
type dialect struct {
	Delimiter byte    `json:"delimiter"`
	EOL       byte    `json:"eol"`
	Padded    bool    `json:"padded,omitempty"` // spaces around cells mean nothing
	Quoting   quoting `json:"quoting,omitempty"`
}

// cell is a part of the text, without its quotes.
type cell struct {
	text   []byte
	quoted bool
	escape byte // what stands before each quote in text, or 0 if there is nothing to undo
}

func (c cell) String() string { return string(c.appendText(nil)) }

// appendText appends the cell without its escapes.
func (c cell) appendText(dst []byte) []byte {
	text := c.text
	for c.escape != 0 {
		i := bytes.IndexByte(text, c.escape)
		if i < 0 || i+1 == len(text) {
			break
		}
		dst = append(dst, text[:i]...)
		if next := text[i+1]; next != '"' && next != c.escape {
			dst = append(dst, c.escape)
		}
		dst = append(dst, text[i+1])
		text = text[i+2:]
	}
	return append(dst, text...)
}

// whole returns the length of the whole rows at the start of data. It agrees
// with row, and looks only at quotes.
func (d dialect) whole(data []byte) (length int) {
	if d.Quoting == noQuotes {
		return bytes.LastIndexByte(data, d.EOL) + 1
	}
	for i := 0; ; {
		gap := data[i:]
		quote := bytes.IndexByte(gap, '"')
		if quote >= 0 {
			gap = gap[:quote]
		}
		if end := bytes.LastIndexByte(gap, d.EOL); end >= 0 {
			length = i + end + 1
		}
		if quote < 0 {
			return length
		}
		i += quote + 1
		if d.startsCell(data, i-1) {
			i, _ = d.closingQuote(data, i)
			if i < 0 {
				return length
			}
			i++
		}
	}
}

func (d dialect) startsCell(data []byte, i int) bool {
	for d.Padded && i > 0 && data[i-1] == ' ' {
		i--
	}
	return i == 0 || data[i-1] == d.Delimiter || data[i-1] == d.EOL
}

// closingQuote returns the index of the quote that ends the cell whose content
// starts at i, or -1, and the cell's escape.
func (d dialect) closingQuote(data []byte, i int) (at int, escape byte) {
	if d.Quoting == backslashQuotes {
		return unescapedQuote(data, i)
	}
	for {
		quote := bytes.IndexByte(data[i:], '"')
		if quote < 0 {
			return -1, escape
		}
		i += quote
		if i+1 == len(data) || data[i+1] != '"' {
			return i, escape
		}
		i, escape = i+2, '"'
	}
}

func unescapedQuote(data []byte, i int) (at int, escape byte) {
	for ; i < len(data); i++ {
		switch data[i] {
		case '"':
			return i, escape
		case '\\':
			i, escape = i+1, '\\'
		}
	}
	return -1, escape
}

// row appends the cells of the row that starts at i, and returns the index
// after its line end. A row that is malformed has an end all the same.
func (d dialect) row(cells []cell, data []byte, i int) (_ []cell, end int, err error) {
	for {
		for d.Padded && i < len(data) && data[i] == ' ' {
			i++
		}
		var c cell
		c.quoted = i < len(data) && data[i] == '"' && d.Quoting != noQuotes
		if c.quoted {
			var quote int
			quote, c.escape = d.closingQuote(data, i+1)
			if quote < 0 {
				return cells, len(data), errUnclosed
			}
			c.text, i = data[i+1:quote], quote+1
		}
		start := i
		for i < len(data) && data[i] != d.Delimiter && data[i] != d.EOL {
			i++
		}
		bare := data[start:i]
		last := i == len(data) || data[i] == d.EOL
		for last && len(bare) > 0 && (bare[len(bare)-1] == '\r' || bare[len(bare)-1] == '\n') {
			bare = bare[:len(bare)-1]
		}
		if len(bare) > 0 && (d.Padded || c.quoted) {
			bare = bytes.TrimRight(bare, " ")
		}
		if !c.quoted {
			c.text = bare
		} else if len(bare) > 0 {
			err = errAfterQuote
		}
		if len(cells) < stream.MaxColumns {
			cells = append(cells, c)
		} else {
			err = stream.ErrTooWide
		}
		if last {
			return cells, min(i+1, len(data)), err
		}
		i++
	}
}

// isBlank reports whether a row has nothing but separators and spaces.
func isBlank(cells []cell) bool {
	for _, c := range cells {
		if c.quoted || len(c.text) > 0 && (c.text[0] > ' ' || len(bytes.TrimLeft(c.text, " \t")) > 0) {
			return false
		}
	}
	return true
}

func isAmong(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return string(text) == word })
}

func isDigit(c byte) bool { return c-'0' <= 9 }
