package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"example.com/garnish/internal/data/source"
)

// matchedBytes is how much of a line the pattern sees, so that an endless line
// does not take the record before it along.
const matchedBytes = 64 << 10

var errEndless = fmt.Errorf("%w; multiline must match the first line of every record", ErrTooLong)

// Opener tells the lines that start a record from those that continue one.
type Opener struct{ Pattern *regexp.Regexp }

// Opens reports whether a line starts a record.
func (o Opener) Opens(line []byte) bool {
	return o.Pattern.Match(bare(line[:min(len(line), matchedBytes)]))
}

// bare returns a line without its end, and without the byte-order mark that
// files have within if they were joined together.
func bare(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimPrefix(line, []byte(byteOrderMark)), "\r\n")
}

// Multiline is the Cutter of records that go on until the next one starts. Each
// chunk begins with a record, so a position needs no memory of the lines before.
type Multiline struct {
	in      *Input
	opener  Opener
	decoder source.Decoder

	overlong *overlong // the record that is being passed over
	midLine  bool      // the line that it has got to is known to belong to it
}

// NewMultiline returns a Cutter whose chunks are decoded by decoder.
func NewMultiline(in *Input, opener Opener, decoder source.Decoder) *Multiline {
	return &Multiline{in: in, opener: opener, decoder: decoder}
}

// Cut implements Cutter.
func (m *Multiline) Cut(c *source.Chunk) error {
	if m.overlong == nil {
		err := m.in.Cut(c, m.whole)
		if errors.Is(err, ErrQuiet) {
			err = m.release(c)
		}
		if err == nil {
			c.Decoder = m.decoder
		}
		if !errors.Is(err, ErrTooLong) {
			return err
		}
		m.overlong = m.in.markOverlong()
		m.midLine = true
	}
	if err := m.skipRecord(); err != nil {
		return err
	}
	m.overlong.report(c, m.in, errEndless)
	m.overlong = nil
	return nil
}

// whole returns where the last line that is known to start a record begins.
func (m *Multiline) whole(data []byte) int {
	for end := len(data); ; {
		start := bytes.LastIndexByte(data[:end], m.in.EOL) + 1
		known := end < len(data) || end-start >= matchedBytes
		if start == 0 || known && m.opener.Opens(data[start:end]) {
			return start
		}
		end = start - 1
	}
}

// release gives up waiting for the next record. A half-written line that does
// not start one shows that there is more of this one to come.
func (m *Multiline) release(c *source.Chunk) error {
	held := m.in.held()
	length := bytes.LastIndexByte(held, m.in.EOL) + 1
	if length == 0 || length < len(held) && !m.opener.Opens(held[length:]) {
		return ErrQuiet
	}
	c.Start = m.in.Position()
	c.Data = append(c.Data[:0], held[:length]...)
	m.in.Skip(length)
	return nil
}

func (m *Multiline) skipRecord() error {
	for {
		data, err := m.in.Peek(16 * matchedBytes)
		atEnd := errors.Is(err, io.EOF)
		rest := data
		for len(rest) > 0 {
			line, after, ended := bytes.Cut(rest, []byte{m.in.EOL})
			if !m.midLine && !ended && !atEnd && len(line) < matchedBytes {
				break
			}
			if !m.midLine && m.opener.Opens(line) {
				m.in.Skip(len(data) - len(rest))
				return nil
			}
			rest, m.midLine = after, !ended
		}
		m.in.Skip(len(data) - len(rest))
		if atEnd || errors.Is(err, ErrQuiet) && len(rest) == 0 && !m.midLine {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// SplitRecords makes the records of a chunk that a Multiline has cut, without
// the blank lines around each. It leaves their JSON to the caller.
func SplitRecords(c *source.Chunk, eol byte, opener Opener) {
	number := c.Start.Line
	open := false
	from := 0
	for next := 0; next < len(c.Data); {
		line, rest, _ := bytes.Cut(c.Data[next:], []byte{eol})
		open = open && !opener.Opens(line)
		start := next + len(line) - len(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		line = bare(line)
		next = len(c.Data) - len(rest)
		number++
		if len(bytes.TrimLeft(line, blanks)) == 0 {
			continue
		}
		if !open {
			c.Records = append(c.Records, source.Record{Line: number})
			open = true
			from = start
		}
		r := &c.Records[len(c.Records)-1]
		r.Raw = c.Data[from : start+len(line)]
		r.EndLine = number
		r.End = c.Start.Offset + int64(next)
	}
}
