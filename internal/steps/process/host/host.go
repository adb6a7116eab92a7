// Package host is the contract between the public step package and the engine that
// runs its steps. It has declarations and interfaces only, which package process
// implements, so a module that defines steps depends on no store and no format.
package host

import (
	"time"

	"example.com/garnish/internal/base/wire"
)

// Definition is a named function that declares what a step needs and does.
type Definition struct {
	name  string
	setup func(Planner) error
}

// Define returns a definition.
func Define(name string, setup func(Planner) error) Definition { return Definition{name, setup} }

func (d Definition) definition() Definition { return d }

// Defined is a type that embeds a Definition. That is how the public package
// hands one over without showing it.
type Defined interface{ definition() Definition }

// Unwrap returns what Define was given.
func Unwrap(defined Defined) (name string, setup func(Planner) error) {
	d := defined.definition()
	return d.name, d.setup
}

// Handler is a step's own code. Its error, like a panic, fails the call.
type Handler func(*Call) error

// Planner takes a step's declarations. It gathers their mistakes, and reports them
// all once setup has returned.
type Planner interface {
	// Decode fills the step's own settings.
	Decode(into any) error

	// OnEvent sets the handler for inputs that have none of their own.
	OnEvent(handle Handler)
	// OnInput sets the handler for one input, and its key unless that is empty.
	OnInput(input string, handle Handler, key []string)
	// OnNoKey sets the handler for events that have no key.
	OnNoKey(handle Handler)
	// OnBroadcast sets the handler for one input, whose events reach every task.
	OnBroadcast(input string, handle Handler)
	// OnHistory sets the handler for the rows of the step's history.
	OnHistory(handle Handler)
	// OnExpiry sets the handler that runs before the step's ttl clears a key.
	OnExpiry(handle Handler)
	// OnChange sets the handler for changes to a table's rows.
	OnChange(t *Table, handle Handler)
	// Seed adds a handler that runs before each event's, and reads a table.
	Seed(t *Table, fill Handler)

	// HandleRetractions has the handlers' changes kept for an event.Retraction.
	HandleRetractions()
	// Revises declares that the step uses Task.Withdraw.
	Revises()

	// Output returns the number of an output that the step sends events to.
	Output(name string) int
	// Writes notes fields that the step gives events.
	Writes(fields []string)
	// Table declares that the step reads a table.
	Table(name string) *Table

	// These declare state, a timer and a sweep, and fill in where each is stored.
	AddState(s *State)
	AddTimer(t *Timer)
	AddSweep(s *Sweep)
}

// Kind is a kind of state. Its value is part of the stored format.
type Kind byte

// The kinds.
const (
	Single    Kind = 'v'
	List      Kind = 'l'
	TextMap   Kind = 'm'
	NumberMap Kind = 'n'
)

// State is one declared value, list or map. Its values are JSON, each under a
// subkey; a single value has none.
type State struct {
	Kind    Kind
	Name    string
	TTL     time.Duration
	PerTask bool
	Lasting bool   // the step's ttl does not clear it
	Prefix  []byte // the start of all its pieces
}

// Clock is what makes a timer due.
type Clock uint8

// The clocks.
const (
	ByWatermark Clock = iota
	ByWall
	// ByHorizon is for letting state go. The step refuses all events behind the horizon.
	ByHorizon
	// ByHorizonOfWindows is the same for a timer whose owner says which events are TooLate.
	ByHorizonOfWindows
	// ByRevisions has a timer fire when revisions are next emitted, whatever its time.
	ByRevisions
)

// Timer is a declared timer.
type Timer struct {
	Name  string
	Clock Clock
	Fire  Handler
	Tag   []byte // what it is stored under
}

// IsCleanup reports whether the timer goes by the horizon.
func (t *Timer) IsCleanup() bool { return t.Clock == ByHorizon || t.Clock == ByHorizonOfWindows }

// Sweep is a declared visit to every key that has state. How far one has come is
// in the store, so it may span commits and restarts.
type Sweep struct {
	Name   string
	Visit  Handler
	Prefix []byte // the start of its cursors' pieces
}

// Table is a table that a step reads.
type Table struct {
	Label  string // what messages call it
	Number int    // among the pipeline's tables, or NoTable
}

// NoTable is the number of a table that the pipeline lacks. Such a step never runs.
const NoTable = -1

// AppendNumber appends the subkey of a number. Subkeys sort as the numbers do.
func AppendNumber(dst []byte, n int64) []byte { return wire.AppendOrdered(dst, n) }

// ReadNumber undoes AppendNumber.
func ReadNumber(subkey []byte) (n int64, ok bool) {
	if len(subkey) != wire.Int64Bytes {
		return 0, false
	}
	return wire.ReadOrdered[int64](subkey), true
}
