package connectors

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/registry"
	kafkarun "example.com/garnish/internal/run/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

var topicCadence = load.Cadence{Every: 3 * time.Second, Soonest: 5 * time.Millisecond, Pushed: true}

// topicKind is Kafka topics.
type topicKind struct{}

func (topicKind) reads(src *config.Source) bool { return config.ReadsTopics(src) }

func (topicKind) traits(*config.Source) Traits {
	return Traits{Kind: "topic", Log: true, Topics: true, Cadence: topicCadence}
}

func (topicKind) identity(src *config.Source, _ string) Identity {
	return Identity{Topic: src.Topic, TopicPattern: src.TopicPattern, Start: src.Start}
}

func (topicKind) open(o *Opener, r request) (source.Source, error) {
	cluster, err := o.Cluster()
	if err != nil {
		return nil, err
	}
	if r.role == asTable {
		return kafka.Topic{Cluster: cluster, Source: r.Source, Codec: o.codec}, nil
	}
	return kafka.Topics{
		Cluster: cluster, Selection: Selection(o.Pipeline, &r.Source), Source: r.Source, Codec: o.codec,
		// An input's topics may be still to come. The Kafka runner warns of that itself.
		Optional: r.role == asInput && o.Trial,
	}, nil
}

// openPartitions leaves it to the runner to find the partitions, since they may grow in number.
func (topicKind) openPartitions(_ context.Context, o *Opener, r request, in local.Input) ([]local.Input, error) {
	src := r.Source
	start, badStart := config.StartTime(&src)
	cluster, err := o.Cluster()
	if err := errors.Join(badStart, err); err != nil {
		return nil, err
	}
	src.Start = "" // the runner locates the start, and reads later partitions whole
	selection := Selection(o.Pipeline, &src)
	in.Topics = &local.Topics{
		Selection: selection, Start: start, ByTimestamp: byTimestamp(&src), Locate: cluster.Locate,
		List: func(ctx context.Context) ([]kafka.Metadata, error) { return cluster.Select(ctx, selection) },
		Source: func(topic string, number int32) source.Source {
			partition := kafka.Partition{Cluster: cluster, Source: config.OneTopic(src, topic), Number: number, Codec: o.codec, Whole: o.UntilEnd}
			if selection.IsPattern() {
				return kafka.Transient{Partition: partition}
			}
			return partition
		},
	}
	return []local.Input{in}, nil
}

// Cluster returns the opener's connection to Kafka, and makes it if need be.
func (o *Opener) Cluster() (_ *kafka.Cluster, err error) {
	if o.cluster != nil {
		return o.cluster, nil
	}
	settings := o.Pipeline.Kafka
	if settings.Registry != nil {
		o.codec, err = registry.NewDecoder(settings.Registry, o.Retry, o.Log)
		if err != nil {
			return nil, err
		}
	}
	o.cluster, err = kafka.Connect(settings, o.Log)
	if err != nil {
		return nil, err
	}
	o.Cleanup.Push(o.cluster.Close)
	if o.Connected != nil {
		o.Connected(o.cluster)
	}
	return o.cluster, nil
}

// KafkaInputs returns the inputs as the Kafka runner reads them, given a partition for each.
func (o *Opener) KafkaInputs(partitions []task.Partition) (*kafka.Cluster, []kafkarun.Input, error) {
	cluster, err := o.Cluster()
	if err != nil {
		return nil, nil, err
	}
	inputs := make([]kafkarun.Input, len(partitions))
	for i, in := range o.Pipeline.Inputs {
		inputs[i] = kafkarun.Input{
			Partition: partitions[i], Topics: Selection(o.Pipeline, &in.Source),
			Source: in.Source, Codec: o.codec, ByTimestamp: byTimestamp(&in.Source),
		}
	}
	return cluster, inputs, nil
}

// Selection returns the topics that a source of p reads. A pattern never matches
// those that p writes, nor internal ones.
func Selection(p *config.Pipeline, src *config.Source) kafka.Selection {
	return kafka.NewSelection(src, func(topic string, exists func(string) bool) bool {
		written := slices.ContainsFunc(p.Outputs, func(o config.Output) bool { return o.Topic == topic })
		return written || journal.IsInternal(p.Kafka.Group, topic, exists)
	})
}

// byTimestamp reports whether the time of a topic's event is its record's timestamp.
func byTimestamp(src *config.Source) bool {
	return src.Time == "" && !slices.ContainsFunc(src.Set, func(a config.Assignment) bool { return a.Field == "_time" })
}
