// Package memory finds the limit that a run should keep to, and shares it out.
package memory

// Sizes in bytes.
const (
	MiB = 1 << 20
	// Least is the smallest limit that a run can keep to.
	Least = 64 * MiB

	unknownLimit = 4096 * MiB
	jobBytes     = 2 * MiB // a batch in flight, with its index and its output
)

// Default returns two thirds of the container's limit, so that a peak of one and
// a half times the result still fits; or else half of the machine's memory.
func Default() int64 {
	limit := int64(unknownLimit)
	if total := machineBytes(); total > 0 {
		limit = total / 2
	}
	if container := containerBytes(); container > 0 {
		limit = min(limit, container/3*2)
	}
	return max(limit, Least)
}

// Shares is a limit shared out. What is left goes to the wait buffer's index,
// the runtime and garbage.
type Shares struct {
	Tables int64
	State  int64
	// Workers is how many workers' batches fit.
	Workers int
}

// Share divides a limit. Tables get more of it where no step keeps state.
func Share(limit int64, stateful bool) Shares {
	shares := Shares{Tables: limit / 100 * 65, State: 24 * MiB, Workers: max(1, int(limit/8/(2*jobBytes)))}
	if stateful {
		shares.Tables, shares.State = limit/100*40, max(shares.State, min(limit/100*30, 2048*MiB))
	}
	return shares
}
