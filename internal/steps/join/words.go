package join

import (
	"cmp"
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/join/words"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// wordCompiler makes a word list of a table's column, for match: words.
type wordCompiler struct {
	join   *Join
	column *event.Path // nil for a topic's message key
}

// wordList is the words of a table, and what the join gives for each.
type wordList struct {
	*words.List
	// Word n has data[bounds[2n]:bounds[2n+1]] for its table key, and what follows
	// up to the next bound for its result.
	data   []byte
	bounds []int
	bytes  int64
}

func (j *Join) compileWords(columns []string) func(table.View) *wordList {
	c := &wordCompiler{join: j}
	if len(columns) == 0 {
		columns = j.table.Spec.Key
	}
	if len(columns) > 0 {
		c.column = event.ParsePath(columns[0])
	}
	return catalog.Compile[*wordList](j.table, c)
}

// givesRows reports whether a join by words gives rows in place of their keys.
func (j *Join) givesRows() bool { return j.many || j.target.projects() }

func (*wordCompiler) Check(table.Row) error { return nil }
func (*wordCompiler) Refused(error)         {}
func (*wordCompiler) Terms() string         { return "" }

func (c *wordCompiler) Compile(rows iter.Seq[table.Row], room int64) (table.Compiled, error) {
	const boundsBytes = 16
	var builder words.Builder
	var word, written []byte
	list := &wordList{bounds: []int{0}}
	for row := range rows {
		if c.column == nil {
			written = event.AppendString(written[:0], row.Key)
		} else {
			written = c.column.In(row.JSON)
		}
		spelt := written
		if event.IsNumber(written) { // as a key, 1.10 would be 1.1
			spelt = event.AppendString(nil, written)
		}
		word, _ = event.AppendKey(word[:0], spelt, c.join.table.Normalize)
		if len(word) == 0 {
			continue
		}
		builder.Add(word)
		list.data = append(list.data, row.Key...)
		list.bounds = append(list.bounds, len(list.data))
		if c.join.givesRows() {
			list.data = c.join.target.appendRow(list.data, row.JSON)
		} else {
			list.data = append(list.data, written...)
		}
		list.bounds = append(list.bounds, len(list.data))
		list.bytes = builder.Bytes() + int64(len(list.data)+len(list.bounds)/2*boundsBytes)
		if list.bytes > room {
			return nil, &table.RoomError{Room: room}
		}
	}
	list.List = builder.Build()
	return list, nil
}

func (l *wordList) Bytes() int64 { return l.bytes }
func (*wordList) Adopt()         {}

func (l *wordList) key(word int) []byte    { return l.data[l.bounds[2*word]:l.bounds[2*word+1]] }
func (l *wordList) result(word int) []byte { return l.data[l.bounds[2*word+1]:l.bounds[2*word+2]] }

// findWords answers queries whose keys are texts.
func (j *Join) findWords(s *scratch, list *wordList, arena *event.Arena) {
	for i := range s.queries {
		q := &s.queries[i]
		matches := j.arrange(s.finder.Find(list.List, q.Key), list)
		q.Row, q.Miss = nil, table.UnknownKey
		if len(matches) == 0 {
			continue
		}
		array := append(arena.Tail(), '[')
		for _, match := range matches {
			array = append(event.AppendComma(array), list.result(match.Word)...)
		}
		q.Row = arena.Keep(append(array, ']'))
		q.Miss = table.Hit
	}
}

// arrange puts matches in the order of the text or, for many, of the table's key.
// Rows that share a word are in the order of the key either way.
func (j *Join) arrange(matches []words.Match, list *wordList) []words.Match {
	keyParts := max(len(j.table.Spec.Key), 1)
	slices.SortFunc(matches, func(a, b words.Match) int {
		if order := cmp.Or(a.Start-b.Start, a.End-b.End); order != 0 && !j.many {
			return order
		}
		return event.CompareKeys(list.key(a.Word), list.key(b.Word), keyParts)
	})
	if j.givesRows() {
		return matches
	}
	return slices.CompactFunc(matches, func(a, b words.Match) bool { return a.Start == b.Start && a.End == b.End })
}
