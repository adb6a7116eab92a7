package stream

import (
	"bytes"

	"example.com/garnish/internal/data/source"
)

// overlong is what is kept of a record that is too long to read.
type overlong struct {
	start []byte
	at    source.Position
}

// markOverlong notes the record for which Cut has just returned ErrTooLong.
func (in *Input) markOverlong() *overlong {
	const shownBytes = 1 << 10
	return &overlong{bytes.Clone(in.held()[:shownBytes]), in.Position()}
}

// report makes c hold the record as a bad one, once in has passed over it.
func (o *overlong) report(c *source.Chunk, in *Input, why error) {
	line := o.at.Line + 1
	c.Start = o.at
	c.Records = append(c.Records, source.Record{Raw: o.start, Err: why, Line: line, EndLine: max(line, in.line), End: in.offset})
}
