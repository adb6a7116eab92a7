package board

import "context"

// Directory is a runner whose tasks may be on other instances.
type Directory interface {
	// Locate finds the task that has a key of a link's step. Unless it must be certain, the answer may be a moment old.
	Locate(ctx context.Context, link int, key []byte, certain bool) (Place, error)
}

// Place is where a task is. One that is not elsewhere is here, or on its way.
type Place struct {
	Elsewhere bool
	// Address is the one that the other instance advertises, or "".
	Address string
}
