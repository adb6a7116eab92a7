package stream

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// blockBytes is how much text the vector search takes at a time.
const blockBytes = 64

// findLineEnds appends the index of each eol in text, and reports whether text is UTF-8.
func findLineEnds(ends []int, text []byte, eol byte) (_ []int, valid bool) {
	at, ascii := 0, true
	for hasVectorSearch && len(text)-at >= blockBytes {
		ends = slices.Grow(ends, blockBytes)
		count, next, plain := searchBlocks(ends[len(ends):cap(ends)], text, at, eol)
		ends = ends[:len(ends)+count]
		at = next
		ascii = ascii && plain
	}
	if ascii {
		valid = utf8.Valid(text[at:])
	} else {
		valid = utf8.Valid(text)
	}
	for {
		end := bytes.IndexByte(text[at:], eol)
		if end < 0 {
			return ends, valid
		}
		ends = append(ends, at+end)
		at = at + end + 1
	}
}
