package stream

import "io"

// Converter gives the records of a binary format as text, always the same, so
// that it is cut, typed and resumed as text is.
type Converter interface {
	// AppendRecord appends the next record and its line end, or returns io.EOF or a fault.
	AppendRecord(dst []byte) ([]byte, error)
	io.Closer
}

// Convert makes the input the text of c, in place of the bytes that c reads.
func (in *Input) Convert(c Converter, eol byte) {
	*in = Input{Origin: in.Origin, EOL: eol, r: &convertedText{converter: c}}
}

type convertedText struct {
	converter      Converter
	record, unread []byte
	end            error
}

func (c *convertedText) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if c.end != nil {
			return 0, c.end
		}
		c.record, c.end = c.converter.AppendRecord(c.record[:0])
		if c.end == nil {
			c.unread = c.record
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
