// Package spec is the pipeline as plain data: its settings, their defaults and
// their checks.
package spec

import "time"

// Pipeline is named inputs, named tables, one chain of steps and named outputs.
type Pipeline struct {
	Name           string
	Inputs         []Input
	Tables         []Table
	Steps          []Step
	Outputs        []Output
	OnError        string
	OmitReasons    bool // reasons: false
	CommitInterval time.Duration
	Runner         string
}

// Source says where records come from and how they are read.
type Source struct {
	File       string
	Follow     bool
	SQL        *SQL
	HTTP       *HTTP
	Format     string
	Changelog  string
	Time       string
	Zone       string
	TimeFormat string
	Where      string
	Set        []Assignment
	Types      Types
	Nulls      []string
	Delimiter  string
	Encoding   string
	Decimal    string
	HeaderLine int
}

// SQL is a query on a database.
type SQL struct{ URL, Query string }

// HTTP is a URL that answers with rows.
type HTTP struct {
	URL     string
	Headers map[string]string
	Rows    string
}

// Types fixes the types of CSV columns: "text", "number" or "boolean".
type Types struct {
	All     string
	Columns map[string]string
}

// Assignment gives a field the value of an expression.
type Assignment struct{ Field, Expression string }

// Input is a source of events.
type Input struct {
	Name string
	Source
	Lateness time.Duration
	Idle     time.Duration
}

// Table is reference data.
type Table struct {
	Name string
	Source
	Key        []string
	Retain     time.Duration
	Versioned  bool
	Delay      time.Duration
	DeleteWhen string
	Refresh    time.Duration
	MaxShrink  *float64 // a share from 0 to 1
	MaxStale   time.Duration
	OnDemand   *OnDemand
	Normalize  []string
}

// OnDemand makes a table ask its source per key, through a cache.
type OnDemand struct {
	TTL, MissTTL time.Duration
	Concurrency  int
	Timeout      time.Duration
}

// Step is one link of the chain. Exactly one of its kinds is set.
type Step struct {
	Name string
	When string

	Join    *Join
	Set     []Assignment
	Remove  []string
	Filter  string
	Explode string
	Route   string
	Copy    string
}

// Join adds a table's row to an event.
type Join struct {
	Table  string
	Key    []string
	Into   string
	Fields []Field
	Column []string
	Or     []Alternate
	Many   bool
	Each   string
	Match  string
	AsOf   AsOf
	MaxAge time.Duration
	Wait   *Wait
	OnMiss string
}

// Field picks a column of a row and names it.
type Field struct{ Name, Column string }

// Alternate is a key to try when those before it have missed.
type Alternate struct{ Key, Column []string }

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
	For       time.Duration
	Clock     string
	MaxBytes  int64
	MaxPerKey int
	KeepOrder string
}

// Output is somewhere that events go.
type Output struct {
	Name    string
	File    string
	Format  string
	Columns []string
	Default bool
}
