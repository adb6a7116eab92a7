// Package text reads each line that is not blank, or each run of lines that
// belong together, as {"line": …}.
package text

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// New returns the Cutter of in.
func New(in *stream.Input) stream.Cutter { return stream.NewLines(in, decoder{in.EOL}) }

type decoder struct{ eol byte }

func (d decoder) Decode(c *source.Chunk) {
	stream.SplitLines(c, d.eol)
	for i := range c.Records {
		if r := &c.Records[i]; r.Err == nil {
			r.JSON, r.Err = object(c, r.Raw)
		}
	}
}

func object(c *source.Chunk, text []byte) ([]byte, error) {
	if err := stream.CheckEscaped(text); err != nil {
		return nil, err
	}
	opened := event.AppendString(append(c.Arena.Tail(), `{"line":`...), text)
	return c.Arena.Keep(append(opened, '}')), nil
}
