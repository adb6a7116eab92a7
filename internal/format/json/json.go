// Package json reads JSON in any layout: the elements of one big array, or
// objects one after another. Each record is put on one line.
package json

import (
	"bytes"
	"errors"
	"io"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// Layout is how a text arranges its records.
type Layout string

// The layouts.
const (
	Lines    Layout = "lines" // JSON Lines, which another package reads
	Array    Layout = "array"
	Sequence Layout = "sequence"
)

var (
	errCutRecord  = errors.New("the text ends inside this record; the file is cut short, or a bracket or quote is not closed")
	errCutArray   = errors.New("the text ends before the ] that closes its array; the file is cut short")
	errAfterArray = errors.New("there is more text after the ] that closes the array; remove it, or look for a bracket too many")
	errLineBreak  = errors.New(`a string holds a line break; close its quote, or write the break as \n`)
)

// State is where the reading of a text stands after the latest chunk, and so
// after each of its records. It is stored in positions.
type State struct {
	Layout Layout `json:"layout"`
	Begun  bool   `json:"begun,omitempty"` // a record has been read
	Open   bool   `json:"open,omitempty"`  // an array awaits its closing bracket
}

// New returns the Cutter of in, which keeps state up to date.
func New(in *stream.Input, state *State) stream.Cutter { return cutter{in, state} }

type cutter struct {
	in    *stream.Input
	state *State
}

func (r cutter) Cut(c *source.Chunk) error {
	before := walk{array: r.state.Layout == Array, open: r.state.Open}
	open := false
	last := true
	err := r.in.Cut(c, func(data []byte) (length int) {
		for w := before; ; {
			_, end := w.next(data, length)
			if end < 0 {
				return length
			}
			length = end
			open = w.open
			last = false
		}
	})
	switch {
	case errors.Is(err, io.EOF) && before.open:
		c.Start = r.in.Position()
	case errors.Is(err, stream.ErrTooLong):
		return r.in.Errorf(r.in.Position().Line+1, "%w; if the records are in an array inside one object, "+
			"take that array out, or look for a bracket or quote that is not closed", err)
	case err != nil:
		return err
	}
	if r.state.Begun {
		c.Start.Line++ // the line on which the record before ends has not been counted
	}
	r.state.Begun, r.state.Open = true, open
	c.Decoder = decoder{before, r.in.EOL, last}
	return nil
}

type decoder struct {
	walk walk
	eol  byte
	last bool // the chunk is what was left at the end of the text
}

func (d decoder) Decode(c *source.Chunk) {
	eol := []byte{d.eol}
	line := max(c.Start.Line, 1)
	for from := 0; ; {
		start, end := d.walk.next(c.Data, from)
		var err error
		if end < 0 {
			end = len(c.Data)
			switch {
			case start < end && !d.last: // a bare word, and what ends it is in the next chunk
			case start < end && d.walk.array && !d.walk.open:
				err = errAfterArray
			case start < end:
				err = errCutRecord
			case d.last && d.walk.open:
				start = from
				err = errCutArray
				d.walk.open = false
			default:
				return
			}
			d.last = false
		}
		r := source.Record{Raw: c.Data[start:end:end], Err: err, End: c.Start.Offset + int64(end)}
		r.Line = line + int64(bytes.Count(c.Data[from:start], eol))
		r.EndLine = r.Line + int64(bytes.Count(r.Raw, eol))
		if r.Err == nil {
			r.Err = stream.CheckUTF8(r.Raw)
		}
		if r.Err == nil {
			if text, ok := appendCompact(c.Arena.Tail(), r.Raw); ok {
				r.JSON = c.Arena.Keep(text)
			} else {
				r.Err = errLineBreak
			}
		}
		c.Records = append(c.Records, r)
		from, line = end, r.EndLine
	}
}

// appendCompact appends a value without the space between its tokens, except
// where that would make one token of two, and so valid JSON of invalid.
func appendCompact(dst, value []byte) (text []byte, ok bool) {
	for i := 0; i < len(value); {
		c := value[i]
		switch {
		case c == '"':
			end := stringEnd(value, i+1)
			if end < 0 {
				end = len(value)
			}
			if quoted := value[i:end]; bytes.IndexByte(quoted, '\n') >= 0 || bytes.IndexByte(quoted, '\r') >= 0 {
				return nil, false
			}
			dst = append(dst, value[i:end]...)
			i = end
		case isSpace(c):
			next := skipSpace(value, i)
			if i > 0 && next < len(value) && !isPunctuation(value[i-1]) && !isPunctuation(value[next]) {
				dst = append(dst, ' ')
			}
			i = next
		default:
			dst = append(dst, c)
			i++
		}
	}
	return dst, true
}
