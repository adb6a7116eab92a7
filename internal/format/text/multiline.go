package text

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// NewMultiline returns the Cutter of a text in which a record starts at each
// line that matches pattern.
func NewMultiline(in *stream.Input, pattern string) (stream.Cutter, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("multiline: %w", err)
	}
	opener := stream.Opener{Pattern: compiled}
	return stream.NewMultiline(in, opener, multilineDecoder{in.EOL, opener}), nil
}

type multilineDecoder struct {
	eol    byte
	opener stream.Opener
}

func (g multilineDecoder) Decode(c *source.Chunk) {
	stream.SplitRecords(c, g.eol, g.opener)
	var joined []byte
	for i := range c.Records {
		r := &c.Records[i]
		if !utf8.Valid(r.Raw) {
			r.Err = stream.CheckUTF8(r.Raw)
			continue
		}
		joined = joined[:0]
		for line := range bytes.SplitSeq(r.Raw, []byte{g.eol}) {
			joined = append(append(joined, bytes.TrimRight(line, "\r")...), '\n')
		}
		r.JSON, r.Err = object(c, joined[:len(joined)-1])
	}
}
