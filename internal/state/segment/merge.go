package segment

import (
	"bytes"
	"iter"
)

// Merge yields in order each key from the cursors on, with its value in the last of them
// that has it. The caller checks their errors afterwards.
func Merge(cursors []*Cursor) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for {
			var least *Cursor
			for _, c := range cursors {
				if c.Valid && (least == nil || !least.Before(c)) {
					least = c
				}
			}
			if least == nil || !yield(least.Key, least.Value) {
				return
			}
			for _, c := range cursors {
				if c != least && c.Valid && c.Word == least.Word && bytes.Equal(c.Key, least.Key) {
					c.Next()
				}
			}
			least.Next()
		}
	}
}
