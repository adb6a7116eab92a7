package garnish

import (
	"example.com/garnish/internal/base/report"
	"example.com/garnish/pipeline"
)

// The settings of a pipeline, for [New]. Package [pipeline] defines them, and its
// documentation shows their fields.
type (
	// Spec is a whole pipeline.
	Spec = pipeline.Spec
	// Kafka is the cluster that holds a pipeline's topics.
	Kafka = pipeline.Kafka
	// TLS secures the connections to brokers.
	TLS = pipeline.TLS
	// SASL is a login to the brokers.
	SASL = pipeline.SASL
	// Registry is a Schema Registry.
	Registry = pipeline.Registry
	// S3 says where the buckets of s3:// URLs are.
	S3 = pipeline.S3
	// Kinesis is a stream of Amazon Kinesis.
	Kinesis = pipeline.Kinesis
	// Input is a source of events.
	Input = pipeline.Input
	// Table is a source of reference data.
	Table = pipeline.Table
	// Source says where an input's or a table's records come from.
	Source = pipeline.Source
	// SQL is a query on a database.
	SQL = pipeline.SQL
	// HTTP is a URL that answers with rows.
	HTTP = pipeline.HTTP
	// Types fixes the types of CSV columns.
	Types = pipeline.Types
	// OnDemand makes a table ask its source per key.
	OnDemand = pipeline.OnDemand
	// Snapshot tells apart the snapshots that are published to a table's topic.
	Snapshot = pipeline.Snapshot
	// Step is one link of the chain.
	Step = pipeline.Step
	// Assignment gives a field the value of an expression.
	Assignment = pipeline.Assignment
	// Join adds a table's row to an event.
	Join = pipeline.Join
	// Field picks a column of a row and names it.
	Field = pipeline.Field
	// Alternate is a key to try when those before it have missed.
	Alternate = pipeline.Alternate
	// AsOf says which version of a row a join takes.
	AsOf = pipeline.AsOf
	// Correct says which of an input's events are kept current, and for how long.
	Correct = pipeline.Correct
	// Wait lets a miss wait for its row.
	Wait = pipeline.Wait
	// Keeping is what every step with keyed state takes.
	Keeping = pipeline.Keeping
	// Features adds rolling aggregates of a key's events.
	Features = pipeline.Features
	// Window replaces events by an aggregate for each window.
	Window = pipeline.Window
	// Slide is the measures of sliding windows.
	Slide = pipeline.Slide
	// Compute is one aggregate of a window or of features.
	Compute = pipeline.Compute
	// Dedupe drops repeats of a key.
	Dedupe = pipeline.Dedupe
	// Pair joins the events of two inputs.
	Pair = pipeline.Pair
	// Sequence replaces a key's events by the matches of a pattern.
	Sequence = pipeline.Sequence
	// SequenceItem is one item of a pattern.
	SequenceItem = pipeline.SequenceItem
	// Side is one of those inputs.
	Side = pipeline.Side
	// Process runs a step that is written in Go.
	Process = pipeline.Process
	// With is the settings of such a step.
	With = pipeline.With
	// Rules applies the rules in a table.
	Rules = pipeline.Rules
	// Patterns takes a text apart with the patterns in a table.
	Patterns = pipeline.Patterns
	// Hold parks a key's events while a table has a row for it.
	Hold = pipeline.Hold
	// Output is somewhere that events go.
	Output = pipeline.Output
	// SQLTable is a table of a database that an output writes.
	SQLTable = pipeline.SQLTable
	// Roll says when an output begins new files.
	Roll = pipeline.Roll
	// Webhook is a URL that an output posts events to.
	Webhook = pipeline.Webhook
	// Call asks a service about each event.
	Call = pipeline.Call
	// RedisTable is the keys of a Redis server that hold a table's rows.
	RedisTable = pipeline.RedisTable
	// RedisKeys is the keys of a Redis server that an output sets.
	RedisKeys = pipeline.RedisKeys
)

// The lengths of the calendar, for a window's Tumble, Slide and Offset.
const (
	Month = pipeline.Month
	Year  = pipeline.Year
)

// The versions that a join can take.
const (
	Latest     = pipeline.Latest
	AtOrBefore = pipeline.AtOrBefore // as_of: true
	Before     = pipeline.Before     // as_of: before
)

type (
	// Problems is the error that lists all that is wrong with a pipeline.
	Problems = pipeline.Problems //nolint:errname // It is a list first, and an error second.
	// Problem is one such thing, with its file, line and column.
	Problem = pipeline.Problem //nolint:errname // It is named after its list.
	// Summary is the figures of a run, as docs/commands.md describes them.
	Summary = report.Summary
)
