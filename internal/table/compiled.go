package table

import (
	"fmt"
	"iter"
)

// Compiler makes something of a table's rows that a step uses whole, such as an
// index of rules. Its work is done beside the events, never in their way.
type Compiler interface {
	// Check returns the error of a row that cannot be compiled, which makes it a
	// bad row. It is called on many rows at once.
	Check(row Row) error

	// Compile takes the latest row of each key, valid until the next. It returns
	// a *RoomError rather than use more than so many bytes.
	Compile(rows iter.Seq[Row], room int64) (Compiled, error)

	// Refused is told of each snapshot or record that was not taken in.
	Refused(err error)

	// Terms sums up what Check depends on beside the row. When it changes, rows
	// that were bad may be good.
	Terms() string
}

// Compiled is what a Compiler made of one view's rows. It never changes.
type Compiled interface {
	// Bytes is about how much memory it holds.
	Bytes() int64
	// Adopt is called if it is put in force, just before.
	Adopt()
}

// RoomError refuses rows whose compiled form does not fit in memory.
type RoomError struct{ Room int64 }

func (e *RoomError) Error() string {
	return fmt.Sprintf("its index must fit in memory, and needs more than the %.1f MiB that there is room for; remove rows or raise --memory-limit",
		float64(e.Room)/(1<<20))
}

// WithCompiled returns a Table's view together with what was compiled of it, so
// that a batch sees both change at once.
func WithCompiled(of View, compiled []Compiled) View {
	both := *of.(*view)
	both.compiled = compiled
	return &both
}

// CompiledOf returns what WithCompiled was given.
func CompiledOf(v View) []Compiled {
	if wrapper, ok := v.(Wrapper); ok {
		v = wrapper.Whole()
	}
	return v.(*view).compiled
}

// Wrapper is a View that stands in front of another.
type Wrapper interface {
	// Whole returns that view, to a caller that may go by any of its rows.
	Whole() View
}

// Room returns how many bytes may replace those that are held in an index that
// cannot move to disk. It is half of what is free, because the next one will be
// built beside it.
func (b *Budget) Room(held int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(held+min(b.limit-b.pinned, b.limit+b.limit/4-b.used.Load()), 0) / 2
}

// Hold counts more bytes, or fewer, that cannot move to disk.
func (b *Budget) Hold(bytes int64) { b.unpin(-bytes) }
