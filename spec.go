package garnish

import (
	"example.com/garnish/internal/report"
	"example.com/garnish/internal/spec"
)

// The settings of a pipeline, for [New]. Each field is the setting of the same
// name in a pipeline file, as docs/settings.md describes it, and its zero value
// is that setting's default. Name the fields in literals: more will be added.
type (
	// Spec is a whole pipeline.
	Spec = spec.Pipeline
	// Kafka is the cluster that holds a pipeline's topics.
	Kafka = spec.Kafka
	// TLS secures the connections to brokers.
	TLS = spec.TLS
	// SASL is a login to the brokers.
	SASL = spec.SASL
	// Registry is a Schema Registry.
	Registry = spec.Registry
	// Input is a source of events.
	Input = spec.Input
	// Table is a source of reference data.
	Table = spec.Table
	// Source says where an input's or a table's records come from.
	Source = spec.Source
	// SQL is a query on a database.
	SQL = spec.SQL
	// HTTP is a URL that answers with rows.
	HTTP = spec.HTTP
	// Types fixes the types of CSV columns.
	Types = spec.Types
	// OnDemand makes a table ask its source per key.
	OnDemand = spec.OnDemand
	// Step is one link of the chain.
	Step = spec.Step
	// Assignment gives a field the value of an expression.
	Assignment = spec.Assignment
	// Join adds a table's row to an event.
	Join = spec.Join
	// Field picks a column of a row and names it.
	Field = spec.Field
	// Alternate is a key to try when those before it have missed.
	Alternate = spec.Alternate
	// AsOf says which version of a row a join takes.
	AsOf = spec.AsOf
	// Wait lets a miss wait for its row.
	Wait = spec.Wait
	// Keeping is what every step with keyed state takes.
	Keeping = spec.Keeping
	// Features adds rolling aggregates of a key's events.
	Features = spec.Features
	// Window replaces events by an aggregate for each window.
	Window = spec.Window
	// Slide is the measures of sliding windows.
	Slide = spec.Slide
	// Compute is one aggregate of a window or of features.
	Compute = spec.Compute
	// Dedupe drops repeats of a key.
	Dedupe = spec.Dedupe
	// Pair joins the events of two inputs.
	Pair = spec.Pair
	// Side is one of those inputs.
	Side = spec.Side
	// Process runs a step that is written in Go.
	Process = spec.Process
	// With is the settings of such a step.
	With = spec.With
	// Rules applies the rules in a table.
	Rules = spec.Rules
	// Patterns takes a text apart with the patterns in a table.
	Patterns = spec.Patterns
	// Hold parks a key's events while a table has a row for it.
	Hold = spec.Hold
	// Output is somewhere that events go.
	Output = spec.Output
)

// The versions that a join can take.
const (
	Latest     = spec.Latest
	AtOrBefore = spec.AtOrBefore // as_of: true
	Before     = spec.Before     // as_of: before
)

type (
	// Problems is the error that lists all that is wrong with a pipeline.
	Problems = spec.Problems //nolint:errname // It is a list first, and an error second.
	// Problem is one such thing, with its file, line and column.
	Problem = spec.Problem //nolint:errname // It is named after its list.
	// Summary is the figures of a run, as docs/commands.md describes them.
	Summary = report.Summary
)
