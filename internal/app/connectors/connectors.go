// Package connectors is the one place that knows the kinds of source and output.
// Everything else asks it for a source's [Traits] and [Identity], or has an
// [Opener] open it.
//
// A connector that is written against package connector needs nothing here: a line
// in a connector.Registry names it. One that has a setting of its own, as sql has, is
// a folder under internal/connect, a file here that adapts it, and a line in kinds.
package connectors

import (
	"context"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/table/load"
)

// kinds has every kind of connector. The first that matches is taken, and files
// match whatever is left.
var kinds = []kind{
	{source: topicKind{}, output: topicKind{}},
	{source: replicationKind{}},
	{source: sqlKind{}, output: sqlKind{}},
	{source: httpKind{}, output: httpKind{}},
	{source: redisKind{}, output: redisKind{}},
	{source: objectKind{}},
	{source: kinesisKind{}},
	{source: customKind{}, output: customKind{}},
	{output: lakeKind{}},
	{source: fileKind{}, output: fileKind{}},
}

// kind is a connector's two sides. One that it lacks is nil.
type kind struct {
	source sourceKind
	output outputKind
}

// StandardStream is the file that stands for standard input or output.
const StandardStream = "-"

// sourceKind is a kind of place that records are read from. It may also be a
// fetchingKind or a partitionedKind.
type sourceKind interface {
	reads(*config.Source) bool
	traits(*config.Source) Traits
	// identity takes the pipeline's folder.
	identity(src *config.Source, dir string) Identity
	// open returns all of the source's records as one sequence. It reads none.
	open(*Opener, request) (source.Source, error)
}

// fetchingKind can be asked for one key at a time, by an on_demand table.
type fetchingKind interface {
	openFetcher(*Opener, *config.Table) (connector.Fetcher, error)
}

// partitionedKind is read partition by partition when it is an input.
type partitionedKind interface {
	// openPartitions returns completed copies of in.
	openPartitions(ctx context.Context, o *Opener, r request, in local.Input) ([]local.Input, error)
}

// outputKind is a kind of place that events are written to.
type outputKind interface {
	writes(*config.Output) bool
	outputTraits(*config.Output) OutputTraits
	// prepare checks the output with a number and fills in its entry. It writes nothing.
	prepare(ctx context.Context, o *Opener, outputs *Outputs, number int) error
}

func kindOf(src *config.Source) sourceKind {
	reads := func(k kind) bool { return k.source != nil && k.source.reads(src) }
	return kinds[slices.IndexFunc(kinds, reads)].source
}

func kindOfOutput(out *config.Output) outputKind {
	writes := func(k kind) bool { return k.output != nil && k.output.writes(out) }
	return kinds[slices.IndexFunc(kinds, writes)].output
}

// Traits is what can be said of a source without opening it.
type Traits struct {
	// Kind is what the dashboard and the API call it.
	Kind string
	// Log says that it grows, and that a table takes its records as changes.
	// Otherwise it is a snapshot, which a table loads whole.
	Log bool
	// Remote says that it can fail in mid-read, and is then opened again.
	Remote bool
	// Unrepeatable says that it cannot be read twice, so there is no position to resume from.
	Unrepeatable bool
	// Topics says that its records are Kafka messages, with keys and offsets.
	Topics bool
	// Files is the glob of the local files that hold its records, or "".
	Files string
	// Database is the path of the file that answers its query, or "".
	Database string
	// Cadence is how often a live pipeline probes it as a table, unless the table sets refresh.
	Cadence load.Cadence
}

// TraitsOf returns the traits of a source.
func TraitsOf(src *config.Source) Traits { return kindOf(src).traits(src) }

// AnyInput reports whether the traits of some input of p pass a test.
func AnyInput(p *config.Pipeline, test func(Traits) bool) bool {
	return slices.ContainsFunc(p.Inputs, func(in config.Input) bool { return test(TraitsOf(&in.Source)) })
}

// OutputTraits is what can be said of an output without opening it.
type OutputTraits struct {
	// Kind is what the dashboard and the API call it.
	Kind string
	// Path is the file that it writes, StandardStream, or "".
	Path string
	// Topic says that its events become Kafka messages.
	Topic bool
	// Deletes says that it follows delete_when. A destination then finds "_deleted":true
	// in each event that deletes, and in no other.
	Deletes bool
}

// Stdout reports whether the output is standard output.
func (t OutputTraits) Stdout() bool { return t.Path == StandardStream }

// TraitsOfOutput returns the traits of an output.
func TraitsOfOutput(out *config.Output) OutputTraits { return kindOfOutput(out).outputTraits(out) }

// AnyOutput reports whether the traits of some output of p pass a test.
func AnyOutput(p *config.Pipeline, test func(OutputTraits) bool) bool {
	return slices.ContainsFunc(p.Outputs, func(out config.Output) bool { return test(TraitsOfOutput(&out)) })
}
