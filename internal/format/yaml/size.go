package yaml

import (
	"bytes"
	"errors"

	"example.com/garnish/internal/format/stream"
)

const (
	maxValues  = 4_000_000
	valueBytes = 400 // of the parser's memory, for a value with its key
	lineBytes  = 24
)

// checkSize refuses a text that the parser, which builds each document whole,
// would need too much memory for. Values are estimated by the marks that part them.
func checkSize(text []byte, eol byte) error {
	total, largest := 0, 0
	for document := range bytes.SplitSeq(text, []byte{eol, '-', '-', '-'}) {
		values := 1
		for _, mark := range [...]string{string(eol), ",", "[", "{", "- -", "? "} {
			values += bytes.Count(document, []byte(mark))
		}
		total += values
		largest = max(largest, values)
	}
	if total > maxValues {
		return errors.New("YAML is limited to 4 million lines, commas and brackets; use JSON Lines or CSV for more")
	}
	return stream.CheckMemory("this YAML", 2*int64(len(text))+lineBytes*int64(total)+valueBytes*int64(largest))
}
