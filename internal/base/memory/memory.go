// Package memory finds the limit that a run should keep to, and shares it out.
package memory

import "github.com/KimMachineGun/automemlimit/memlimit"

// Sizes in bytes.
const (
	MiB = 1 << 20
	// MinLimit is the smallest limit that a run can keep to.
	MinLimit = 64 * MiB

	minStateBytes = 24 * MiB
	maxStateBytes = 8192 * MiB
	unknownLimit  = 4096 * MiB
	jobBytes      = 2 * MiB // a batch in flight, with its index and its output
)

// Default returns two thirds of the container's limit, so that a peak of one and
// a half times the result still fits; or else half of the machine's memory.
func Default() int64 { return defaultLimit(memlimit.FromSystem, memlimit.FromCgroup) }

func defaultLimit(fromMachine, fromContainer memlimit.Provider) int64 {
	limit := uint64(unknownLimit)
	if machine, err := fromMachine(); err == nil {
		limit = machine / 2
	}
	if container, err := fromContainer(); err == nil { // it fails where there is no limit
		limit = min(limit, container/3*2)
	}
	return max(int64(limit), MinLimit)
}

// Shares is a limit shared out. What is left goes to the wait buffer's index,
// the runtime and garbage.
type Shares struct {
	Tables int64
	State  int64
	// Workers is how many workers' batches fit.
	Workers int

	stateAlone int64 // what State would be with no tables
}

// Lend returns how much state may borrow of the memory that tables have no use for.
func (s Shares) Lend(spareBytes int64) int64 { return min(spareBytes, s.stateAlone-s.State) }

// Loads returns how many tables may load at once, if each has so many workers. One
// may be waiting for its source, so there are at least two.
func (s Shares) Loads(workers int) int { return max(2, s.Workers/workers) }

// Share divides a limit between tables and state, where a pipeline has them.
// Tables come first: a row on disk costs a system call at every lookup. What they
// turn out not to need, they lend.
func Share(limit int64, tables, state bool) Shares {
	const stateAlonePercent = 55
	stateBytes := func(percent int64) int64 { return min(max(limit/100*percent, minStateBytes), maxStateBytes) }
	tablesPercent := int64(65)
	statePercent := int64(0)
	switch {
	case tables && state:
		tablesPercent, statePercent = 62, 16
	case state:
		tablesPercent, statePercent = 0, stateAlonePercent
	}
	return Shares{
		Tables:  limit / 100 * tablesPercent,
		State:   stateBytes(statePercent),
		Workers: max(1, int(limit/8/(2*jobBytes))),

		stateAlone: stateBytes(stateAlonePercent),
	}
}
