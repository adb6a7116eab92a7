package correct

import (
	"fmt"
	"iter"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// way is one way to ask a table: by one of its indexes, or as a whole, as rules, patterns and words do.
type way struct {
	id        uint32 // a hash of what it is, so that it outlasts edits of the pipeline
	table     *catalog.TableUse
	index     int
	match     table.Match
	versioned bool
	digest    func(table.View) *digest // nil but for the whole
}

// A slot is where the index has a lookup. Its upper bits are the way's, and its
// lower ones the key's hash or rank. Lookups that only share a slot cost a look, and no more.
const (
	keyBits  = table.RankBits
	wayBits  = 20
	lastSlot = event.Time(1)<<(wayBits+keyBits) - 1
)

func (w *way) firstSlot() event.Time { return event.Time(w.id>>(32-wayBits)) << keyBits }

func (w *way) slots() slots { return slots{w.firstSlot(), w.firstSlot() + 1<<keyBits - 1} }

func (w *way) slotOf(key []byte) event.Time {
	if w.match != table.Exact {
		return w.firstSlot() | event.Time(table.Rank(w.match, key))
	}
	return w.firstSlot() | event.Time(xxh3.Hash(key)>>(64-keyBits))
}

// slots is a range of them, with both its ends.
type slots struct{ first, last event.Time }

type tableWays struct {
	byIndex []*way
	whole   *way // nil unless a step compiles the table
}

type ways struct {
	byTable []tableWays
	byID    map[uint32]*way
}

func newWays(tables catalog.Catalog) ways {
	all := ways{byTable: make([]tableWays, len(tables)), byID: map[uint32]*way{}}
	for i, use := range tables {
		own := &all.byTable[i]
		for number, index := range use.Indexes {
			w := all.add(use, fmt.Sprintf("%q %d", index.Columns, index.Match))
			w.index, w.match = number, index.Match
			w.versioned = use.Spec.Versioned || use.Spec.Time != "" || use.Spec.Until != ""
			own.byIndex = append(own.byIndex, w)
		}
		if len(use.Compilers) > 0 {
			own.whole = all.add(use, "whole")
			own.whole.digest = catalog.Compile[*digest](use, digester{})
		}
	}
	return all
}

func (all ways) add(use *catalog.TableUse, name string) *way {
	w := &way{id: uint32(xxh3.HashString(use.Spec.Name + "\x00" + name)), table: use}
	for all.byID[w.id] != nil {
		w.id++
	}
	all.byID[w.id] = w
	return w
}

// ask returns the answer that a lookup has now.
func (w *way) ask(view table.View, l *lookup, room *askRoom) (answer, error) {
	if w.digest != nil {
		return w.digest(view).answer, nil
	}
	room.arena.Reset()
	room.query[0] = l.query
	q := &room.query[0]
	if !l.all {
		err := view.Lookup(w.index, room.query[:], &room.arena)
		return answerOf(q), err
	}
	var err error
	room.rows, err = view.LookupAll(room.rows[:0], w.index, q, &room.arena)
	return answerOfAll(room.rows, q), err
}

// askRoom is memory that ask uses again and again.
type askRoom struct {
	arena event.Arena
	query [1]table.Query
	rows  [][]byte
}

// digest is the answer of a whole table: a hash of its rows, in any order.
type digest struct{ answer answer }

func (*digest) Bytes() int64 { return 0 }
func (*digest) Adopt()       {}

// digester is the table.Compiler of digests.
type digester struct{}

func (digester) Check(table.Row) error { return nil }
func (digester) Refused(error)         {}
func (digester) Terms() string         { return "" }

func (digester) Compile(rows iter.Seq[table.Row], _ int64) (table.Compiled, error) {
	var sum uint64
	for row := range rows {
		sum += xxh3.HashSeed(row.JSON, xxh3.Hash(row.Key))
	}
	return &digest{answer(sum | 1)}, nil
}
