package pipeline

import "time"

// Join adds a table's row to an event.
type Join struct {
	Table  string        `setting:"table" is:"required" doc:"The table to look in."`
	Key    []string      `setting:"key" is:"required key" doc:"The event's field or fields to look up."`
	Into   string        `setting:"into" doc:"The field that gets the row, or \".\" to merge the row into the event. Default: the table's name."`
	Fields []Field       `setting:"fields" doc:"The columns to take. Default: all."`
	Column []string      `setting:"column" doc:"The table's column or columns to match. Default: its key."`
	Or     []Alternate   `setting:"or" doc:"Other keys to try, in order, after a miss."`
	Many   bool          `setting:"many" doc:"Gives all matching rows as an array, ordered by the table's key."`
	Each   string        `setting:"each" doc:"Joins every element of this array field in place."`
	Match  string        `setting:"match" default:"exact" enum:"exact cidr prefix range words" doc:"How keys match. The longest cidr or prefix wins; range needs two columns, both inclusive; words gives an array of the keys found in a text, or with many or fields their rows. A MaxMind database defaults to cidr."`
	AsOf   AsOf          `setting:"as_of" doc:"Takes the version in force at the event's time: true includes that instant, before excludes it."`
	MaxAge time.Duration `setting:"max_age" doc:"With as_of, a version older than this is a miss."`
	Wait   *Wait         `setting:"wait" doc:"Lets a miss wait for its row in a live pipeline."`
	OnMiss string        `setting:"on_miss" default:"keep" doc:"What a miss does: keep, drop, fail, or the name of an output to leave by."`

	derived //nolint:unused // Package config reads it.
}

// Field picks a column of a row and names it.
type Field struct{ Name, Column string }

// Alternate is a key to try when those before it have missed.
type Alternate struct {
	Key    []string `setting:"key" is:"key" doc:"The event's field or fields. Default: the join's key."`
	Column []string `setting:"column" doc:"The table's column or columns. Default: its key."`
}

// AsOf says which version of a row a join takes.
type AsOf uint8

// The choices of version.
const (
	Latest     AsOf = iota
	AtOrBefore      // as_of: true
	Before          // as_of: before
)

// Wait lets a miss wait for its row.
type Wait struct {
	For       time.Duration `setting:"for" is:"required" doc:"How long an event may wait, from when it is parked."`
	Clock     string        `setting:"clock" default:"wall" enum:"wall event" doc:"The clock that measures the wait."`
	MaxBytes  int64         `setting:"max_bytes" default:"16GiB" doc:"The most that may be parked on disk. A full buffer drops nothing."`
	MaxPerKey int           `setting:"max_per_key" doc:"The most events parked for one key; past it the oldest leaves as superseded. Default: no limit."`
	KeepOrder string        `setting:"keep_order" is:"key" doc:"Parks later events with the same value of this field behind a parked one."`
}
