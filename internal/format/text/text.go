// Package text reads each line that is not blank as {"line": …}.
package text

import (
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/source"
)

// New returns the Cutter of in.
func New(in *stream.Input) stream.Cutter { return stream.NewLines(in, decoder{in.EOL}) }

type decoder struct{ eol byte }

func (d decoder) Decode(c *source.Chunk) {
	stream.SplitLines(c, d.eol)
	for i := range c.Records {
		if r := &c.Records[i]; r.Err == nil {
			object := event.AppendString(append(c.Arena.Tail(), `{"line":`...), r.Raw)
			r.JSON = c.Arena.Keep(append(object, '}'))
		}
	}
}
