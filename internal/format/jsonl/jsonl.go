// Package jsonl reads JSON Lines. A line is a record as it stands, so nothing
// is copied, and nothing is parsed until the record's one validating scan.
package jsonl

import (
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

// New returns the Cutter of in.
func New(in *stream.Input) stream.Cutter { return stream.NewLines(in, decoder{in.EOL}) }

type decoder struct{ eol byte }

func (d decoder) Decode(c *source.Chunk) { stream.SplitLines(c, d.eol) }
