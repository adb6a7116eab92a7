package stream

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"example.com/garnish/internal/data/source"
)

// LineEnd returns the byte that ends lines in a sample: '\r' if no line ends in
// '\n' but perhaps the last. With quoted, what is between quotes does not count.
func LineEnd(sample []byte, quoted bool) byte {
	eol := byte('\n')
	inside := false
	for _, c := range bytes.TrimRight(sample, "\r\n") {
		switch {
		case c == '"':
			inside = quoted && !inside
		case inside:
		case c == '\n':
			return c
		case c == '\r':
			eol = c
		}
	}
	return eol
}

// Lines is the Cutter of formats that have a record on each line.
type Lines struct {
	in      *Input
	decoder source.Decoder

	overlong *overlong // the line that is being passed over
}

// NewLines returns a Cutter whose chunks are decoded by decoder.
func NewLines(in *Input, decoder source.Decoder) *Lines { return &Lines{in: in, decoder: decoder} }

// Cut implements Cutter.
func (l *Lines) Cut(c *source.Chunk) error {
	if l.overlong == nil {
		err := l.in.Cut(c, func(data []byte) int { return bytes.LastIndexByte(data, l.in.EOL) + 1 })
		if err == nil {
			c.Decoder = l.decoder
		}
		if !errors.Is(err, ErrTooLong) {
			return err
		}
		l.overlong = l.in.markOverlong()
	}
	if err := l.skipLine(); err != nil {
		return err
	}
	l.overlong.report(c, l.in, ErrTooLong)
	l.overlong = nil
	return nil
}

func (l *Lines) skipLine() error {
	for {
		data, err := l.in.Peek(1 << 20)
		if end := bytes.IndexByte(data, l.in.EOL); end >= 0 {
			l.in.Skip(end + 1)
			return nil
		}
		l.in.Skip(len(data))
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// SplitLines makes a record of each line of c.Data that is not blank. Its JSON
// is the line, unless that is not UTF-8.
func SplitLines(c *source.Chunk, eol byte) {
	data := c.Data
	number := c.Start.Line
	records := c.Records
	valid := utf8.Valid(data)
	for next := 0; next < len(data); {
		line := data[next:]
		if end := bytes.IndexByte(line, eol); end >= 0 { // the last line may have none
			line = line[:end]
		}
		next = min(next+len(line)+1, len(data))
		number++
		if len(line) == 0 || line[0] != '{' {
			// Files that were joined together have byte-order marks within.
			line = bytes.TrimPrefix(line, []byte(byteOrderMark))
			if len(bytes.TrimLeft(line, blanks)) == 0 {
				continue
			}
		}
		size := len(line)
		for line[size-1] == '\r' || line[size-1] == '\n' {
			size--
		}
		line = line[:size] // its spare capacity lets the scanner read whole words
		records = append(records, source.Record{})
		r := &records[len(records)-1]
		r.JSON = line
		r.Raw = line
		r.Line = number
		r.EndLine = number
		r.End = c.Start.Offset + int64(next)
		if !valid {
			r.Err = CheckUTF8(line)
			if r.Err != nil {
				r.JSON = nil
			}
		}
	}
	c.Records = records
}
