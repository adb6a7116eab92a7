package kafka

import (
	"context"
	"errors"
	"io"

	"example.com/garnish/internal/config"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/exchange"
)

// hasEvents reports whether a partition of a repartition topic has an event after a
// position. A drained one may still have markers there, and the watermarks that a
// stage sends as it stops, which their senders keep too.
func (r *Runner) hasEvents(ctx context.Context, topic string, partition int32, from source.Position) (bool, error) {
	reader, err := connect.Partition{Cluster: r.Cluster, Source: config.Source{Topic: topic}, Number: partition, Whole: true}.Open(ctx, from)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	for chunk := (source.Chunk{Size: r.ChunkBytes}); ; {
		if err := reader.Read(ctx, &chunk); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		for _, record := range chunk.Records {
			if record.Message == nil {
				continue
			}
			if !exchange.IsMark(record.Raw) {
				return true, nil
			}
		}
	}
}
