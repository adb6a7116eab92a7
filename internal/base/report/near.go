package report

import "encoding/json"

// Lookup is one question that a step put to a table, and its answer.
type Lookup struct {
	Table string `json:"table"`
	// Fields are where in the event the key came from, and Key has their values.
	Fields []string          `json:"fields,omitempty"`
	Key    []json.RawMessage `json:"key"`
	// Columns are what the key was compared with; none for a message's key.
	Columns []string `json:"columns,omitempty"`
	// AsOf is the time whose version was asked for, or "" for the latest.
	AsOf string `json:"as_of,omitempty"`

	// Row is an array if many rows were asked for, and nil on a miss.
	Row json.RawMessage `json:"row,omitempty"`
	// Version is when the row came into force, or "" if it always has been.
	Version string `json:"version,omitempty"`

	Reason string `json:"reason,omitempty"` // of a miss
	Detail string `json:"detail,omitempty"`
	Near   []Near `json:"near,omitempty"`
}

// Near is a way in which a key that missed almost matches.
type Near struct {
	// Kind is normalize, spaces, leading_zeros, type, column, field or late.
	Kind string `json:"kind"`
	// Key is that of the row which almost matches.
	Key string `json:"key"`
	// Differs says how, and Remedy what would make them match.
	Differs string `json:"differs"`
	Remedy  string `json:"remedy"`
}

// Hint is a likely cause of a join's misses, judged from a sample of them.
type Hint struct {
	Kind  string  `json:"kind"`  // as in Near
	Share float64 `json:"share"` // of all misses, from 0 to 1
	Text  string  `json:"text"`
}
