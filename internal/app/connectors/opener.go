package connectors

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/connect/replication"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/table/load"
)

// DefaultChunkBytes is how much of a source is read at once.
const DefaultChunkBytes = 128 << 10

// Opener opens a pipeline's sources and outputs. All that one opener opens shares
// a connection to Kafka and a cache of schemas. It is not safe for concurrent use.
type Opener struct {
	Pipeline *config.Pipeline
	Log      *slog.Logger
	Retry    wait.Policy
	Cleanup  *cleanup.Stack // takes whatever must be closed
	Stdin    io.Reader
	Stdout   io.Writer

	// StateDir is the state folder if it outlasts the run, or "".
	StateDir string
	// Once says that no position will be resumed from.
	Once bool
	// UntilEnd stops each log where it ends when it is opened.
	UntilEnd bool
	// Trial says that outputs are discarded, and that no schema is registered.
	Trial bool
	// StateOnly says that only the state is worked on, so destinations need not be up.
	StateOnly bool
	// Offline says that Files may not look in S3.
	Offline bool
	// Connected, unless it is nil, hears of the connection to Kafka.
	Connected func(*kafka.Cluster)
	// Replicating, unless it is nil, hears of each input or table that follows a PostgreSQL table.
	Replicating func(name string, source *replication.Source)

	cluster *kafka.Cluster // nil until it is needed
	codec   kafka.Codec
}

// role is what a source's records are for.
type role string

const (
	asInput   role = "input"
	asTable   role = "table"
	asHistory role = "history of"
)

// request is a source to be opened.
type request struct {
	config.Source
	role role
	name string // of the input, the table, or the step that has the history
}

func requestFor(t *config.Table) request {
	return request{Source: t.Source, role: asTable, name: t.Name}
}

// title is what messages call the source, such as "table rates".
func (r request) title() string { return string(r.role) + " " + r.name }

// Input completes in, and returns it once for each partition that the local runner
// is to read apart.
func (o *Opener) Input(ctx context.Context, settings *config.Input, in local.Input) (_ []local.Input, err error) {
	r := request{Source: settings.Source, role: asInput, name: settings.Name}
	kind := kindOf(&r.Source)
	traits := kind.traits(&r.Source)
	in.Bounded = o.UntilEnd && !traits.Unrepeatable
	in.Unrepeatable = traits.Unrepeatable
	in.Remote = traits.Remote
	in.Retry = o.Retry
	partitioned, ok := kind.(partitionedKind)
	if ok && !o.Trial {
		return partitioned.openPartitions(ctx, o, r, in)
	}
	in.Source, err = kind.open(o, r)
	return []local.Input{in}, err
}

// Sample returns all of an input as one source, to be read once from its start.
func (o *Opener) Sample(settings *config.Input) (source.Source, error) {
	return o.open(request{Source: settings.Source, role: asInput, name: settings.Name})
}

// History returns the history of the step with a name.
func (o *Opener) History(step string, src *config.Source) (source.Source, error) {
	return o.open(request{Source: *src, role: asHistory, name: step})
}

// Table returns the source of a table that is loaded.
func (o *Opener) Table(t *config.Table) (source.Source, error) {
	return o.open(requestFor(t))
}

// ForShard returns the source from which one shard of a table is loaded, given what
// Table returned. Unlike the opener's other methods, it is safe for concurrent use.
func (o *Opener) ForShard(t *config.Table, shared source.Source) source.Source {
	if TraitsOf(&t.Source).Files != "" {
		return o.files(t.Source, true) // a file source remembers what its one reader has seen
	}
	return shared
}

// Fetcher returns the source of a table that is asked on demand.
func (o *Opener) Fetcher(t *config.Table) (connector.Fetcher, error) {
	kind, ok := kindOf(&t.Source).(fetchingKind)
	if !ok {
		return nil, fmt.Errorf("a %s cannot be asked on demand", TraitsOf(&t.Source).Kind)
	}
	return kind.openFetcher(o, t)
}

func (o *Opener) open(r request) (source.Source, error) { return kindOf(&r.Source).open(o, r) }

// CadenceOf returns how often a live pipeline probes a table's source.
func CadenceOf(t *config.Table) load.Cadence {
	cadence := TraitsOf(&t.Source).Cadence
	if cadence.Costly {
		cadence.Every = cmp.Or(t.Refresh, cadence.Every)
	}
	return cadence
}

// remoteCadence is for a source that must be read in full to learn whether it has changed.
var remoteCadence = load.Cadence{Every: 5 * time.Minute, Soonest: time.Second, Costly: true}

// Outputs is what either runner needs in order to write.
type Outputs struct {
	// All has an entry for each output of the pipeline. Where its Encoder is nil,
	// the runner's caller chooses one.
	All []local.Output
	// Cluster is nil if no output is a topic.
	Cluster *kafka.Cluster
	// MaxRecordBytes has the largest record that each output topic takes.
	MaxRecordBytes map[string]int

	records []*record.Output
}

// Sinks returns the outputs that are connectors' sinks, by number.
func (o *Outputs) Sinks() map[int]connector.Sink {
	sinks := map[int]connector.Sink{}
	for number, output := range o.All {
		if output.Sink != nil {
			sinks[number] = output.Sink
		}
	}
	return sinks
}

// Outputs checks that the outputs can be written, and waits out outages to do so.
// It writes nothing. The records are those of the pipeline's chain.
func (o *Opener) Outputs(ctx context.Context, records []*record.Output) (*Outputs, error) {
	outputs := &Outputs{All: make([]local.Output, len(records)), MaxRecordBytes: map[string]int{}, records: records}
	for i := range o.Pipeline.Outputs {
		settings := &o.Pipeline.Outputs[i]
		entry := &outputs.All[i]
		entry.Name = settings.Name
		if err := kindOfOutput(settings).prepare(ctx, o, outputs, i); err != nil {
			return nil, err
		}
		if entry.Destination != nil {
			if err := o.adoptDestination(ctx, outputs, i); err != nil {
				return nil, err
			}
		}
		if o.Trial {
			discarded := file.Target{Path: StandardStream, Array: entry.File.Array}
			*entry = local.Output{Name: entry.Name, File: discarded, Stream: io.Discard, Encoder: entry.Encoder}
		}
	}
	return outputs, nil
}
