package launch

import (
	"context"
	"errors"
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/format/registry"
	"example.com/garnish/internal/task"
)

// compileRecords binds the fields that topic outputs read, while the layout still takes names.
func (e *Engine) compileRecords() (problems config.Problems) {
	e.chain.Records = make([]*record.Output, len(e.pipeline.Outputs))
	for i, o := range e.pipeline.Outputs {
		if o.Topic == "" {
			continue
		}
		var err error
		e.chain.Records[i], err = record.NewOutput(&o, e.chain.Env.Layout)
		if err != nil {
			problems = append(problems, config.Problemf(e.pipeline, "outputs."+o.Name+".delete_when", "%v", err))
		}
	}
	return problems
}

// topicOutputs is what either runner needs to write to topics.
type topicOutputs struct {
	cluster  *kafka.Cluster // nil if no output is a topic
	encoders []task.Encoder // by output; nil for a file
	limits   map[string]int // the largest record that each topic takes
}

// openTopicOutputs checks that the topics exist, and settles their schemas. It
// waits out outages.
func (e *Engine) openTopicOutputs(ctx context.Context) (topicOutputs, error) {
	topics := topicOutputs{encoders: make([]task.Encoder, len(e.pipeline.Outputs)), limits: map[string]int{}}
	connection := &topicSources{engine: e}
	for i, o := range e.pipeline.Outputs {
		if o.Topic == "" {
			continue
		}
		if err := connection.connect(); err != nil {
			return topics, err
		}
		topics.cluster = connection.cluster
		target, err := e.openTarget(ctx, topics.cluster, o)
		if err != nil {
			return topics, err
		}
		topics.encoders[i], topics.limits[o.Topic] = kafka.NewEncoder(e.chain.Records[i], target), target.MaxRecordBytes
	}
	return topics, nil
}

func (e *Engine) openTarget(ctx context.Context, cluster *kafka.Cluster, o config.Output) (target kafka.Target, err error) {
	err = e.retry.Do(ctx, e.options.Log, "Kafka", func() (err error) {
		target.MaxRecordBytes, err = cluster.MaxRecordBytes(ctx, o.Topic)
		if err == nil {
			target.MaxAge, err = cluster.MaxAge(ctx, o.Topic)
		}
		return err
	})
	if err != nil {
		return target, fmt.Errorf("output %s: %w", o.Name, err)
	}
	if config.Framed(&o) {
		setting := "subject"
		if o.Schema != "" {
			setting = "schema"
		}
		target.Value, err = e.serializer(ctx, o, setting)
	}
	if err == nil && record.Format(o.KeyFormat).HasSchema() {
		keys := config.Output{Name: o.Name, Format: o.KeyFormat, Schema: o.KeySchema, Subject: o.Topic + "-key"}
		target.Key, err = e.serializer(ctx, keys, "key_schema")
	}
	return target, err
}

// serializer blames setting for a schema that will not do.
func (e *Engine) serializer(ctx context.Context, o config.Output, setting string) (record.Serializer, error) {
	open := registry.NewEncoder
	if e.trial {
		open = registry.NewTrialEncoder
	}
	encoder, err := open(ctx, e.pipeline.Kafka.Registry, o, e.retry, e.options.Log)
	if err == nil {
		return encoder.Append, nil
	}
	if _, fatal := errors.AsType[*event.FatalError](err); fatal {
		return nil, fmt.Errorf("output %s: %w", o.Name, err)
	}
	return nil, config.Problems{config.Problemf(e.pipeline, "outputs."+o.Name+"."+setting, "output %s: %v", o.Name, err)}
}
