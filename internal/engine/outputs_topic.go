package engine

import (
	"context"
	"errors"
	"fmt"

	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/format/registry"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/task"
)

// topicOutputs is what either runner needs to write to topics.
type topicOutputs struct {
	cluster  *kafka.Cluster // nil if no output is a topic
	encoders []task.Encoder // by output; nil for a file
	limits   map[string]int // the largest record that each topic takes
}

// openTopicOutputs checks that the topics exist, and settles their schemas. It
// waits out outages. Keys are read fastest if it precedes the first batch.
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
		limit, err := e.recordLimit(ctx, topics.cluster, o.Topic)
		if err != nil {
			return topics, fmt.Errorf("output %s: %w", o.Name, err)
		}
		serialize, err := e.serializer(ctx, o)
		if err != nil {
			return topics, err
		}
		topics.encoders[i], topics.limits[o.Topic] = kafka.NewEncoder(o, e.chain.Env.Layout, serialize, limit), limit
	}
	return topics, nil
}

func (e *Engine) recordLimit(ctx context.Context, cluster *kafka.Cluster, topic string) (limit int, err error) {
	err = e.retry.Do(ctx, e.options.Log, "Kafka", func() (err error) {
		if _, err = cluster.Describe(ctx, topic); err == nil {
			limit, err = cluster.MaxRecordBytes(ctx, topic)
		}
		return err
	})
	return limit, err
}

// serializer returns nil for plain JSON.
func (e *Engine) serializer(ctx context.Context, o spec.Output) (func(dst, json []byte) ([]byte, error), error) {
	if !spec.Framed(&o) {
		return nil, nil
	}
	open := registry.NewEncoder
	if e.trial {
		open = registry.NewTrialEncoder
	}
	encoder, err := open(ctx, e.pipeline.Kafka.Registry, o, e.retry, e.options.Log)
	if err == nil {
		return encoder.Append, nil
	}
	if _, fatal := errors.AsType[*step.FatalError](err); fatal {
		return nil, fmt.Errorf("output %s: %w", o.Name, err)
	}
	setting := ".subject"
	if o.Schema != "" {
		setting = ".schema"
	}
	return nil, spec.Problems{spec.Problemf(e.pipeline, "outputs."+o.Name+setting, "output %s: %v", o.Name, err)}
}
