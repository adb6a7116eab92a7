package dataset

import (
	"bytes"
	"iter"
	"strconv"
)

// Messages is lines, less their line breaks, each keyed by its id as text. The receiver may keep them.
type Messages = iter.Seq2[[]byte, []byte]

// EventMessages returns the orders or transactions numbered from first up to end.
func (s Spec) EventMessages(first, end int) Messages {
	build := s.event
	if s.Kind == Cards {
		build = s.transaction
	}
	return messages(first, end, func(l *line, n int) []byte {
		build(l, n)
		return strconv.AppendInt(nil, int64(n), 10)
	})
}

// RowCount is the size of the table with that index in Tables.
func (s Spec) RowCount(index int) int { return s.rows(table(index)) }

// RowMessages returns the rows of the table with that index in Tables, in the order of its file.
func (s Spec) RowMessages(index int) Messages {
	const label = `"id":`
	return messages(0, s.RowCount(index), func(l *line, n int) []byte {
		s.row(l, table(index), scatter(n, s.RowCount(index)))
		_, id, _ := bytes.Cut(l.bytes, []byte(label))
		return bytes.Clone(bytes.Trim(id[:bytes.IndexAny(id, ",}")], `"`))
	})
}

func messages(first, end int, build func(l *line, n int) (key []byte)) Messages {
	return func(yield func(key, value []byte) bool) {
		var l line
		for n := first; n < end; n++ {
			l.bytes = l.bytes[:0]
			key := build(&l, n)
			if !yield(key, bytes.Clone(l.bytes[:len(l.bytes)-1])) {
				return
			}
		}
	}
}
