// Package report holds what a run tells its user: the figures and the warnings.
package report

// Summary is the figures of one run. Its JSON form is what --report writes.
type Summary struct {
	Pipeline string `json:"pipeline"`
	// Events is how many records were read from the inputs.
	Events int64 `json:"events"`
	// Errors is how many events went to on_error.
	Errors int64 `json:"errors"`
	// Parked is how many events are waiting in state.
	Parked int64 `json:"parked"`
	// Commits is how many times a task made its work durable.
	Commits int64 `json:"commits"`
	// Stopped says that the run was told to stop before its inputs ended.
	Stopped bool `json:"stopped"`
	// Seconds is the length of the run, of which LoadSeconds went on tables.
	Seconds         float64 `json:"seconds"`
	LoadSeconds     float64 `json:"load_seconds"`
	EventsPerSecond float64 `json:"events_per_second"`

	Tables  []Table  `json:"tables"`
	Joins   []Join   `json:"joins"`
	Steps   []Step   `json:"steps,omitempty"`
	Outputs []Output `json:"outputs"`

	RuleSets []RuleSet `json:"rule_sets,omitempty"`
	// NeverSeen lists the names that the pipeline reads, and that no event or row has had.
	NeverSeen []UnseenName `json:"never_seen,omitempty"`
}

// UnseenName is a name that may be misspelt, or may only be rare.
type UnseenName struct {
	Name string `json:"name"`
	// Of is what lacks it: the events, a table or a history.
	Of string `json:"of"`
	// Place is where the pipeline reads it, and Within the rule there that does.
	Place  string `json:"place"`
	Within string `json:"within,omitempty"`
	// Near is a name that may have been meant.
	Near string `json:"near,omitempty"`
}

// Table is the figures of one table.
type Table struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Versions counts every version kept, where the table keeps them.
	Versions int64 `json:"versions,omitempty"`
	Bytes    int64 `json:"bytes"`
	OnDisk   bool  `json:"on_disk"`
	// Repeats is how many rows of the last snapshot replaced an earlier one.
	Repeats int64 `json:"repeated_keys"`
	// Skipped counts rows that had no key, and bad records of a log.
	Skipped int64 `json:"skipped"`
	// Reloads counts snapshots taken in after the first; Refused those that were not.
	Reloads int64 `json:"reloads"`
	Refused int64 `json:"refused"`
}

// Join is the figures of one join step. With each, they count elements.
type Join struct {
	Step    string  `json:"step"`
	Table   string  `json:"table"`
	Hits    int64   `json:"hits"`
	Misses  int64   `json:"misses"`
	HitRate float64 `json:"hit_rate"`
	// Waited is how many events were parked.
	Waited  int64            `json:"waited"`
	Reasons map[string]int64 `json:"misses_by_reason"`
	// MissingKeys are the keys that missed most often, the commonest first.
	MissingKeys []KeyCount `json:"missing_keys"`
	// Hints are worked out only at the end of a run.
	Hints []Hint `json:"hints,omitempty"`
}

// KeyCount says that a key occurred at least Count times. The count is exact
// unless there were thousands of different keys.
type KeyCount struct {
	Key   string `json:"key"`
	Count int64  `json:"count"`
}

// Output is the figures of one output.
type Output struct {
	Name   string `json:"name"`
	Events int64  `json:"events"`
}
