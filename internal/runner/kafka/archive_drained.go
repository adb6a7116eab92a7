package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
)

// requireDrained fails if a later stage has an event still to read.
func (a *Archive) requireDrained(ctx context.Context, stages []*stage) error {
	for _, c := range a.copies {
		if !slices.Contains(stages, c.stage) {
			continue
		}
		topic := repartitionTopic(c.stage.prefix)
		unread, err := a.hasEvents(ctx, topic, c.number, c.saved.Inputs[topic].Position)
		if err != nil {
			return err
		}
		if unread {
			return fmt.Errorf("events are on their way to step %s, in topic %s; drain them with garnish run %s --until-end, and try again",
				c.stage.id, topic, spec.Path(a.runner.Chain.Env.Pipeline))
		}
	}
	return nil
}

// hasEvents looks past the watermarks that a stage sends as it stops, which the
// savepoint has from their senders.
func (a *Archive) hasEvents(ctx context.Context, topic string, partition int32, from source.Position) (bool, error) {
	reader, err := connect.Partition{Cluster: a.runner.Cluster, Source: spec.Source{Topic: topic}, Number: partition, Whole: true}.Open(ctx, from)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	for chunk := (source.Chunk{Size: a.runner.ChunkBytes}); ; {
		if err := reader.Read(ctx, &chunk); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		for _, record := range chunk.Records {
			if record.Message == nil {
				continue
			}
			if m, _, err := cutHead(record.Raw); err != nil || m.kind == kindEvent {
				return true, nil
			}
		}
	}
}
