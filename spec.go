package garnish

import (
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

// The settings of a pipeline, for [New]. Each field is the setting of the same
// name in a pipeline file, as docs/settings.md describes it, and its zero value
// is that setting's default. Name the fields in literals: more will be added.
type (
	// Spec is a whole pipeline.
	Spec = config.Pipeline
	// Kafka is the cluster that holds a pipeline's topics.
	Kafka = config.Kafka
	// TLS secures the connections to brokers.
	TLS = config.TLS
	// SASL is a login to the brokers.
	SASL = config.SASL
	// Registry is a Schema Registry.
	Registry = config.Registry
	// Input is a source of events.
	Input = config.Input
	// Table is a source of reference data.
	Table = config.Table
	// Source says where an input's or a table's records come from.
	Source = config.Source
	// SQL is a query on a database.
	SQL = config.SQL
	// HTTP is a URL that answers with rows.
	HTTP = config.HTTP
	// Types fixes the types of CSV columns.
	Types = config.Types
	// OnDemand makes a table ask its source per key.
	OnDemand = config.OnDemand
	// Step is one link of the chain.
	Step = config.Step
	// Assignment gives a field the value of an expression.
	Assignment = config.Assignment
	// Join adds a table's row to an event.
	Join = config.Join
	// Field picks a column of a row and names it.
	Field = config.Field
	// Alternate is a key to try when those before it have missed.
	Alternate = config.Alternate
	// AsOf says which version of a row a join takes.
	AsOf = config.AsOf
	// Wait lets a miss wait for its row.
	Wait = config.Wait
	// Keeping is what every step with keyed state takes.
	Keeping = config.Keeping
	// Features adds rolling aggregates of a key's events.
	Features = config.Features
	// Window replaces events by an aggregate for each window.
	Window = config.Window
	// Slide is the measures of sliding windows.
	Slide = config.Slide
	// Compute is one aggregate of a window or of features.
	Compute = config.Compute
	// Dedupe drops repeats of a key.
	Dedupe = config.Dedupe
	// Pair joins the events of two inputs.
	Pair = config.Pair
	// Side is one of those inputs.
	Side = config.Side
	// Process runs a step that is written in Go.
	Process = config.Process
	// With is the settings of such a step.
	With = config.With
	// Rules applies the rules in a table.
	Rules = config.Rules
	// Patterns takes a text apart with the patterns in a table.
	Patterns = config.Patterns
	// Hold parks a key's events while a table has a row for it.
	Hold = config.Hold
	// Output is somewhere that events go.
	Output = config.Output
)

// The versions that a join can take.
const (
	Latest     = config.Latest
	AtOrBefore = config.AtOrBefore // as_of: true
	Before     = config.Before     // as_of: before
)

type (
	// Problems is the error that lists all that is wrong with a pipeline.
	Problems = config.Problems //nolint:errname // It is a list first, and an error second.
	// Problem is one such thing, with its file, line and column.
	Problem = config.Problem //nolint:errname // It is named after its list.
	// Summary is the figures of a run, as docs/commands.md describes them.
	Summary = report.Summary
)
