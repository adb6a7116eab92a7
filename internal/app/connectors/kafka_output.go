package connectors

import (
	"context"
	"errors"
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/format/registry"
)

func (topicKind) writes(out *config.Output) bool { return out.Topic != "" }

func (topicKind) outputTraits(*config.Output) OutputTraits {
	return OutputTraits{Kind: "topic", Topic: true}
}

// prepare checks that the topic exists, and settles its schemas.
func (topicKind) prepare(ctx context.Context, o *Opener, outputs *Outputs, number int) (err error) {
	settings := o.Pipeline.Outputs[number]
	outputs.Cluster, err = o.Cluster()
	if err != nil {
		return err
	}
	target, err := o.openTarget(ctx, outputs.Cluster, settings)
	if err != nil {
		return err
	}
	entry := &outputs.All[number]
	entry.Topic = settings.Topic
	entry.Identity = identityOfPath("", config.Dir(o.Pipeline)) // stored checkpoints have it so
	entry.Encoder = kafka.NewEncoder(outputs.records[number], target)
	outputs.MaxRecordBytes[settings.Topic] = target.MaxRecordBytes
	return nil
}

func (o *Opener) openTarget(ctx context.Context, cluster *kafka.Cluster, out config.Output) (target kafka.Target, err error) {
	err = o.Retry.Do(ctx, o.Log, "Kafka", func() (err error) {
		target.MaxRecordBytes, err = cluster.MaxRecordBytes(ctx, out.Topic)
		if err == nil {
			target.MaxAge, err = cluster.MaxAge(ctx, out.Topic)
		}
		return err
	})
	if err != nil {
		return target, fmt.Errorf("output %s: %w", out.Name, err)
	}
	if config.Framed(&out) {
		setting := "subject"
		if out.Schema != "" {
			setting = "schema"
		}
		target.Value, err = o.serializer(ctx, out, setting)
	}
	if err == nil && record.Format(out.KeyFormat).HasSchema() {
		keys := config.Output{Name: out.Name, Format: out.KeyFormat, Schema: out.KeySchema, Subject: out.Topic + "-key"}
		target.Key, err = o.serializer(ctx, keys, "key_schema")
	}
	return target, err
}

// serializer blames setting for a schema that will not do.
func (o *Opener) serializer(ctx context.Context, out config.Output, setting string) (record.Serializer, error) {
	open := registry.NewEncoder
	if o.Trial {
		open = registry.NewTrialEncoder
	}
	encoder, err := open(ctx, o.Pipeline.Kafka.Registry, out, o.Retry, o.Log)
	if err == nil {
		return encoder.Append, nil
	}
	if _, fatal := errors.AsType[*event.FatalError](err); fatal {
		return nil, fmt.Errorf("output %s: %w", out.Name, err)
	}
	return nil, config.Problems{config.Problemf(o.Pipeline, "outputs."+out.Name+"."+setting, "output %s: %v", out.Name, err)}
}
