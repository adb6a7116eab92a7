package report

import (
	"encoding/json"
	"time"
)

// Status is how a running pipeline stands. Its JSON form is the API's.
type Status struct {
	Pipeline string    `json:"pipeline"`
	Runner   string    `json:"runner"`
	Live     bool      `json:"live"`
	Ready    bool      `json:"ready"`
	Time     time.Time `json:"time"`
	Health   Health    `json:"health"`
	Outline  Outline   `json:"outline"`
	Behind   Behind    `json:"behind"`

	Tables []TableHealth `json:"tables"`
	Slots  []Slot        `json:"slots,omitempty"`
	// Summary is nil until the run is ready.
	Summary *Summary `json:"summary"`
	Tasks   []Task   `json:"tasks"`
	Commits Commits  `json:"commits"`
	// Obstacles are the reasons why the instance cannot work.
	Obstacles []string `json:"obstacles"`
	// Group is nil on the local runner, and until the run is ready.
	Group *Group `json:"group,omitempty"`
	// ReadBytes of TotalBytes have been read, where the inputs are plain files.
	ReadBytes  int64 `json:"read_bytes"`
	TotalBytes int64 `json:"total_bytes"`
}

// Behind is how far this instance is behind its inputs, in each way that is known just now.
type Behind struct {
	Records *int64 `json:"records,omitempty"` // of topics
	Bytes   *int64 `json:"bytes,omitempty"`   // of files and of databases' logs
	// Seconds is from the least watermark to the clock.
	Seconds *float64 `json:"seconds,omitempty"`
}

// Outline is a pipeline's parts.
type Outline struct {
	Inputs  []Part `json:"inputs"`
	Steps   []Part `json:"steps"`
	Outputs []Part `json:"outputs"`
}

// Part is an input, a step or an output.
type Part struct {
	Name string `json:"name"`
	// Kind is the setting that says what it is, such as topic or join.
	Kind  string `json:"kind"`
	Table string `json:"table,omitempty"` // that a step reads
	// Does says what a step does, or where an input reads or an output writes.
	Does string `json:"does,omitempty"`
	// Branch is the output that has the step.
	Branch string `json:"branch,omitempty"`
	// Sends is the output that the part's settings send some events to.
	Sends string `json:"sends,omitempty"`
	// Role is "default" for the output at the end of the chain, and "on_error" for that of bad events.
	Role string `json:"role,omitempty"`
	// Corrected says that the step which keeps events for corrections runs this one, and has its flow.
	Corrected bool `json:"corrected,omitempty"`
	// Flow is that of a step.
	Flow Flow `json:"flow,omitzero"`
}

// TableHealth is a table's figures, and how it stands with its source.
type TableHealth struct {
	Table
	Kind   string `json:"kind"`
	Loaded bool   `json:"loaded"`
	// Version counts the snapshots, or the records of a log, that this run has taken in.
	Version int64 `json:"version"`
	// CurrentAsOf is a time at which the source held nothing that the table lacks.
	CurrentAsOf time.Time `json:"current_as_of,omitzero"`
	// Fault is why the last look at the source failed.
	Fault string `json:"fault,omitempty"`
	// These say how far the latest read has come. TotalBytes is 0 if it is not known.
	ReadRecords int64 `json:"read_records"`
	ReadBytes   int64 `json:"read_bytes"`
	TotalBytes  int64 `json:"total_bytes"`
}

// Task is how one task of this instance stands.
type Task struct {
	Name string `json:"name"`
	// Watermark is zero unless a step uses event time.
	Watermark time.Time `json:"watermark,omitzero"`
	Paused    bool      `json:"paused"` // by a full wait buffer or a stale table
	Waiting   []Waiting `json:"waiting"`
	Lags      []Lag     `json:"lags"`
}

// Waiting is the events that one step of a task has parked.
type Waiting struct {
	Step   string    `json:"step"`
	Events int64     `json:"events"`
	Since  time.Time `json:"since,omitzero"` // when the oldest was parked
}

// Lag is how many offsets of a partition have yet to be read.
type Lag struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Records   int64  `json:"records"`
}

// Slot is how a replication slot stands.
type Slot struct {
	Name   string `json:"name"`
	Source string `json:"source"` // the input or the table that reads it
	// LagBytes is how much of the database's log follows what has been committed, and
	// RetainedBytes how much the database keeps for the slot.
	LagBytes      int64 `json:"lag_bytes"`
	RetainedBytes int64 `json:"retained_bytes"`
}

// CommitBounds are the upper bounds, in seconds, of Commits.Within.
var CommitBounds = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}

// Commits is a histogram of how long commits took.
type Commits struct {
	Count   uint64    `json:"count"`
	Seconds float64   `json:"seconds"`
	Last    time.Time `json:"last,omitzero"`

	Within [len(CommitBounds)]uint64 `json:"-"`
}

// Add counts a commit.
func (c *Commits) Add(began, ended time.Time) {
	seconds := ended.Sub(began).Seconds()
	c.Count++
	c.Seconds += seconds
	c.Last = ended
	for i, bound := range CommitBounds {
		if seconds <= bound {
			c.Within[i]++
		}
	}
}

// Parked is one event that waits.
type Parked struct {
	Step string `json:"step"`
	Task string `json:"task"`
	// Keys are what it waits on.
	Keys  []string  `json:"keys"`
	Since time.Time `json:"since"`
	Bytes int       `json:"bytes"`
	// Event is nil if it is too large to show.
	Event json.RawMessage `json:"event"`
}
