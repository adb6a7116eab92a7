// Package explain follows one event through a chain, and says what each step
// did to it and why.
package explain

import (
	"encoding/json"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/delta"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/steps/correct"
)

// Explanation is one event's way through the steps. Its JSON form is public.
type Explanation struct {
	Input string          `json:"input"`
	Event json.RawMessage `json:"event"`
	// Steps starts with the reading of the event. Where a step makes several events
	// of one, each later step is listed for each of them.
	Steps   []Step   `json:"steps"`
	Results []Result `json:"results"`
	// Unfollowed is how many events came of it beyond those that are shown.
	Unfollowed int `json:"unfollowed,omitempty"`

	keptID []byte
}

// Step is what one step did to one event.
type Step struct {
	Step string `json:"step"`
	Kind string `json:"kind"`
	// Branch counts from 1 where several events have reached the step.
	Branch int `json:"branch,omitempty"`
	// Skipped says that the step's when did not hold.
	Skipped bool `json:"skipped,omitempty"`
	// Key is the event's, in a step that keeps state by key.
	Key     *string         `json:"key,omitempty"`
	Lookups []report.Lookup `json:"lookups,omitempty"`
	// Rules has the IDs of the rules that fired, or of the pattern that matched,
	// and Version is that of them all.
	Version string         `json:"version,omitempty"`
	Rules   []string       `json:"rules,omitempty"`
	Changes []delta.Change `json:"changes,omitempty"`
	// Time is the event's, if the step has set it.
	Time string `json:"time,omitempty"`
	// Emitted is how many events go on to the next step.
	Emitted int `json:"emitted"`
	// Kept says that the step kept the event back. What follows is what it lets go
	// if nothing else arrives.
	Kept  bool     `json:"kept,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Stored is what the step that keeps events for corrections has for the event's id.
	Stored *correct.Kept `json:"stored,omitempty"`
}

// Result is where an event ended.
type Result struct {
	// Fate is "output", "dropped" or "failed". In a running pipeline it may also be "kept".
	Fate string `json:"fate"`
	// Step is where that happened, or "" for the end of the chain.
	Step string `json:"step,omitempty"`
	// Output is "" if the event is dropped, or if its failure stops the run.
	Output string          `json:"output,omitempty"`
	Error  string          `json:"error,omitempty"`
	Event  json.RawMessage `json:"event,omitempty"`
	// Record is the rest of what an output that is a topic would write.
	Record record.Preview `json:"record,omitzero"`
}

// readStep is what the reading of an event is called.
const readStep = "read"

// The fates.
const (
	written = "output"
	dropped = "dropped"
	failed  = "failed"
	kept    = "kept"
)
