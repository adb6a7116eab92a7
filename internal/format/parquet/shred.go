package parquet

import (
	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/inferred"
)

// This file takes valid JSON apart into columns, in one pass. Each method takes the index at
// which a value starts and the repetition level of its first entry, and returns the index after it.

// misfit is returned in place of an index for a value that its column cannot hold.
const misfit = -1

// RowGroup gathers rows in memory.
type RowGroup struct {
	layout  *Layout
	columns []column
	rows    int

	objects int64   // numbers the objects that were read member by member
	seenIn  []int64 // for each field, the last of those that had it
	names   map[uint64]struct{}
	text    []byte
	rest    []byte // an object, still open, of the row's members that have no column
}

// NewRowGroup returns an empty row group.
func (l *Layout) NewRowGroup() *RowGroup {
	g := &RowGroup{layout: l, columns: make([]column, len(l.leaves)), seenIn: make([]int64, len(l.elements))}
	for i, leaf := range l.leaves {
		g.columns[i].repeated = leaf.repetition > 0
	}
	return g
}

// Add adds a valid JSON object as a row. It reports false if the object does not fit
// the layout. The row group is then of no more use.
func (g *RowGroup) Add(object []byte) bool {
	g.rows++
	g.rest = append(g.rest[:0], '{')
	return g.object(g.layout.root, object, event.SkipSpace(object, 0), 0) != misfit
}

// Size returns about how much memory the rows take.
func (g *RowGroup) Size() (size int) {
	for i := range g.columns {
		size += g.columns[i].size()
	}
	return size
}

func (g *RowGroup) value(f *field, b []byte, i int, repetition uint8) int {
	first := b[i]
	if first == 'n' {
		g.null(f, f.defined-1, repetition)
		return i + len("null")
	}
	c := &g.columns[f.firstLeaf]
	if c.repeated && f.storage < structStorage {
		c.repetitions = append(c.repetitions, repetition)
	}
	switch f.storage {
	case textStorage:
		if first == '"' {
			return g.addText(c, b, i)
		}
	case integerStorage:
		return c.addInteger(b, i)
	case decimalStorage:
		return c.addDecimal(b, i, f.scale)
	case dateStorage, microsStorage, nanosStorage:
		return c.addTime(f, b, i)
	case booleanStorage:
		return c.addBoolean(b, i)
	case doubleStorage:
		return c.addDouble(b, i)
	case jsonStorage:
		end := event.ValueEnd(b, i)
		if !takesAsJSON(f, b[i:end]) {
			return misfit
		}
		c.addBytes(b[i:end])
		return end
	case structStorage:
		if first == '{' {
			return g.object(f, b, i, repetition)
		}
	case listStorage:
		if first == '[' {
			return g.list(f, b, i, repetition)
		}
	case mapStorage:
		if first == '{' {
			return g.entries(f, b, i, repetition)
		}
	case nullStorage:
	}
	return misfit
}

// takesAsJSON leaves to a wider schema the first object with fields, where all were empty.
func takesAsJSON(f *field, value []byte) bool {
	return f.kind != inferred.Object || value[0] == '{' && value[event.SkipSpace(value, 1)] == '}'
}

// null gives each column of a field an entry that has no value.
func (g *RowGroup) null(f *field, definition, repetition uint8) {
	for leaf := f.firstLeaf; leaf < f.endLeaf; leaf++ {
		g.columns[leaf].addNull(definition, repetition)
	}
}

// object goes by labels for as long as the members come in the struct's order.
func (g *RowGroup) object(f *field, b []byte, i int, repetition uint8) int {
	if f.repeats {
		end := event.ValueEnd(b, i)
		if g.members(f, withoutRepeats(b[i:end]), 0, 0, repetition) == misfit {
			return misfit
		}
		return end
	}
	for done, child := range f.children {
		if !child.label.starts(b[i:]) {
			return g.members(f, b, i, done, repetition)
		}
		i += len(child.label.text)
		if b[i] <= ' ' {
			i = event.SkipSpace(b, i)
		}
		i = g.value(child, b, i, repetition)
		if i == misfit {
			return misfit
		}
	}
	if b[i] == '}' {
		return i + 1
	}
	return g.members(f, b, i, len(f.children), repetition)
}

// members reads the rest of an object in any order. It starts after the values of the
// struct's first few fields, which are done, or else at the opening brace.
func (g *RowGroup) members(f *field, b []byte, i, done int, repetition uint8) int {
	g.objects++
	this := g.objects
	if done == 0 {
		i++
	}
	takesRest := f == g.layout.root && g.layout.rest != nil
	guess := done
	for i = event.NextItem(b, i); b[i] == '"'; i = event.NextItem(b, i) {
		name, nameEnd := g.unquote(b, i)
		start := event.SkipSpace(b, event.SkipSpace(b, nameEnd)+1)
		number := f.find(name, guess)
		if number < 0 && takesRest {
			end := event.ValueEnd(b, start)
			g.rest = event.AppendMember(g.rest, b[i:nameEnd], b[start:end])
			i = end
			continue
		}
		if number < done || g.seenIn[f.children[number].number] == this {
			return misfit
		}
		child := f.children[number]
		g.seenIn[child.number] = this
		guess = number + 1
		i = g.value(child, b, start, repetition)
		if i == misfit {
			return misfit
		}
	}
	if takesRest && len(g.rest) > 1 {
		g.rest = append(g.rest, '}')
		g.columns[g.layout.rest.firstLeaf].addBytes(g.rest)
		g.seenIn[g.layout.rest.number] = this
	}
	for _, child := range f.children[done:] {
		if g.seenIn[child.number] != this {
			g.null(child, f.defined, repetition)
		}
	}
	return i + 1
}

// find returns the number of a struct's field with a name, or -1. It tries a guess first.
func (f *field) find(name []byte, guess int) int {
	if guess < len(f.numbers) && f.children[guess].name == string(name) {
		return guess
	}
	if number, known := f.numbers[string(name)]; known {
		return number
	}
	return -1
}

func (g *RowGroup) list(f *field, b []byte, i int, repetition uint8) int {
	i = event.SkipSpace(b, i+1)
	if b[i] == ']' {
		g.null(f, f.defined, repetition)
	}
	for b[i] != ']' {
		i = g.value(f.children[0], b, i, repetition)
		if i == misfit {
			return misfit
		}
		i = event.NextItem(b, i)
		repetition = f.repetition + 1
	}
	return i + 1
}

func (g *RowGroup) entries(f *field, b []byte, i int, repetition uint8) int {
	end := event.ValueEnd(b, i)
	object := b[i:end]
	if g.mayRepeat(object) {
		object = withoutRepeats(object)
	}
	isEmpty := true
	for name, value := range event.Members(object) {
		g.value(f.children[0], name, 0, repetition)
		if g.value(f.children[1], value, 0, repetition) == misfit {
			return misfit
		}
		repetition = f.repetition + 1
		isEmpty = false
	}
	if isEmpty {
		g.null(f, f.defined, repetition)
	}
	return end
}

func (g *RowGroup) mayRepeat(object []byte) bool {
	const cheapToClear = 256
	if g.names == nil || len(g.names) > cheapToClear {
		g.names = map[uint64]struct{}{}
	}
	clear(g.names)
	count := 0
	for name := range event.Members(object) {
		g.names[xxh3.Hash(event.Text(name))] = struct{}{}
		count++
	}
	return len(g.names) < count
}

// withoutRepeats keeps the last of an object's members with each name.
func withoutRepeats(object []byte) []byte {
	last := map[string]*byte{}
	for name := range event.Members(object) {
		last[string(event.Text(name))] = &name[0]
	}
	kept := append(make([]byte, 0, len(object)), '{')
	for name, value := range event.Members(object) {
		if last[string(event.Text(name))] == &name[0] {
			kept = event.AppendMember(kept, name, value)
		}
	}
	return append(kept, '}')
}
