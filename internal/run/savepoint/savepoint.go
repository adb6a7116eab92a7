// Package savepoint moves a pipeline's state out of its tasks and into others.
//
// On its way the state is a [Header] and a stream of [Record]s, which name no
// task and no runner. [Contents] makes them of stores, and [Task] puts them back.
// They are written as a savepoint (format.go), or as JSON Lines for people to
// read and edit (export.go and import.go).
package savepoint

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps"
	"example.com/garnish/internal/task/operator"
)

// Header is all of a savepoint that is small.
type Header struct {
	Pipeline string    `json:"pipeline,omitempty"`
	Taken    time.Time `json:"taken"`
	Steps    Steps     `json:"steps"`            // those that have records
	Tables   []string  `json:"tables,omitempty"` // those whose files follow
	Progress *Progress `json:"progress,omitempty"`
}

// Step describes a step that has state.
type Step struct {
	ID   string   `json:"id"`
	Kind string   `json:"kind,omitempty"` // empty if it is not known
	Key  []string `json:"key,omitempty"`  // the fields
}

// Parks reports whether the step's state is parked events, and nothing else.
func (s Step) Parks() bool { return s.export().OpenBuffer != nil }

func (s Step) export() operator.Export { return steps.ExportOf(s.Kind) }

// Steps is a list in which the first step with an ID counts.
type Steps []Step

// Find returns the step with an ID.
func (list Steps) Find(id string) (Step, bool) {
	if i := slices.IndexFunc(list, func(s Step) bool { return s.ID == id }); i >= 0 {
		return list[i], true
	}
	return Step{ID: id}, false
}

// IDs returns each ID once, sorted.
func (list Steps) IDs() (ids []string) {
	for _, s := range list {
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Progress is how far a pipeline has read and written.
type Progress struct {
	// Watermark is the greatest that the steps may have acted on.
	Watermark Time `json:"watermark"`
	// Freed is the time up to which they have let state go.
	Freed Time `json:"freed"`
	// Inherited is that of a task.StoredClock that starts from here.
	Inherited *event.Time `json:"-"`
	Inputs    []Input     `json:"inputs,omitempty"`
	Outputs   []Output    `json:"outputs,omitempty"`
	// Rejected counts the bad records that went to on_error, by log table.
	Rejected map[string]int64 `json:"rejected,omitempty"`
}

// upgrade fills in what a savepoint or an export of some format lacks. p may be nil.
func (p *Progress) upgrade(version int) {
	if p != nil && version == 1 { // in which the watermark let state go
		p.Freed = p.Watermark
		p.Inherited = new(p.Watermark.Value())
	}
}

// Input is a topic, or else a source with one partition.
type Input struct {
	Name       string      `json:"name"`
	Topic      string      `json:"topic,omitempty"`
	Identity   string      `json:"identity,omitempty"` // by which it is known under a new name
	Partitions []Partition `json:"partitions"`
}

// Positions returns the position of each partition.
func (in Input) Positions() (positions []source.Position) {
	for _, p := range in.Partitions {
		positions = append(positions, p.Position)
	}
	return positions
}

// Partition is where reading goes on.
type Partition struct {
	source.Position
	Watermark Time `json:"watermark"`
}

// Output is a file that is being written.
type Output struct {
	Name     string   `json:"name"`
	Identity string   `json:"identity"`
	Mark     Mark     `json:"mark"`
	Columns  []string `json:"columns,omitempty"`
}

// Mark says how much of an output's file is committed. The file's sink gives the
// fields their meaning. It is an alias so that the sink's own mark is assignable to it.
type Mark = struct {
	Version     int    `json:"version"`
	Length      int64  `json:"length"`
	Identity    string `json:"identity,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Array       bool   `json:"array,omitempty"`
	Partial     bool   `json:"partial,omitempty"`
}

// Time is an event.Time that is RFC 3339 in JSON. Its zero value is NoTime, and null.
type Time struct{ sinceNoTime event.Time }

// TimeOf wraps a time.
func TimeOf(t event.Time) Time { return Time{t ^ event.NoTime} }

// Lookup returns the time that a map has, or NoTime.
func Lookup(times map[string]event.Time, name string) Time {
	if t, ok := times[name]; ok {
		return TimeOf(t)
	}
	return Time{}
}

// Value unwraps a time.
func (t Time) Value() event.Time { return t.sinceNoTime ^ event.NoTime }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return appendTime(nil, t.Value()), nil }

func appendTime(dst []byte, t event.Time) []byte {
	if t == event.NoTime {
		return append(dst, "null"...)
	}
	return append(t.AppendRFC3339(append(dst, '"')), '"')
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(text []byte) error {
	var at *time.Time
	if json.Unmarshal(text, &at) != nil {
		return fmt.Errorf("%.40s is no time; write it like \"2024-05-01T12:00:00Z\"", text)
	}
	*t = (Time{})
	if at != nil {
		*t = TimeOf(event.TimeOf(*at))
	}
	return nil
}

// The kinds of records, beside those of a state.Entry.
const (
	ParkedEvent state.EntryKind = 'p'
	// TableBytes has, in Value, the next bytes of the file whose path is its Owner.
	TableBytes state.EntryKind = 'f'
)

// Record is one entry, one parked event or one part of a table's file.
type Record struct {
	Owner string // a step's ID, or a path within the tables' folder
	state.Entry
	Parked operator.SavedEvent
}

// Records is a stream in which each record is valid until the next, and an error is the last.
type Records = iter.Seq2[*Record, error]

// Concat returns one stream after the other.
func Concat(streams ...Records) Records {
	return func(yield func(*Record, error) bool) {
		for _, stream := range streams {
			for record, err := range stream {
				if !yield(record, err) || err != nil {
					return
				}
			}
		}
	}
}
