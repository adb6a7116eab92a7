package event

// Change says how an event bears on the state of later steps. A result that can be
// revised must count there once, as it stands in the end.
type Change uint8

const (
	// Insert is an event like any other. So is the new version of a revised result.
	Insert Change = iota
	// Provisional is written out, but counts in no later state. It is an early
	// result, or the notice that one has been deleted.
	Provisional
	// Retraction takes an earlier Insert out of later state. It has that event's
	// text and time, so that it takes the same way. An output is told of it only if
	// the revision does not come there too.
	Retraction
)
