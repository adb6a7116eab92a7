package kafka

import (
	"context"
	"errors"
	"io"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

// Topics is several topics as one source that is read once, from its start to where
// the topics end at first. It serves for samples and histories, and cannot be resumed.
type Topics struct {
	Cluster   *Cluster
	Selection Selection
	// Source gives their format and their start.
	Source config.Source
	Codec  Codec // nil if there is no registry
	// Optional makes a pattern that matches nothing a warning, and not an error.
	Optional bool
}

// Open implements source.Source.
func (t Topics) Open(ctx context.Context, _ source.Position) (source.Reader, error) {
	topics, err := t.Cluster.Select(ctx, t.Selection)
	if err != nil {
		return nil, err
	}
	if len(topics) == 0 {
		if !t.Optional {
			return nil, ErrNoMatch
		}
		t.Cluster.log.Warn(ErrNoMatch.Error(), "topic_pattern", t.Source.TopicPattern)
	}
	r := new(topicsReader)
	for _, topic := range topics {
		reader, err := Topic{Cluster: t.Cluster, Source: config.OneTopic(t.Source, topic.Name), Codec: t.Codec}.Open(ctx, source.Position{})
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.readers = append(r.readers, reader)
	}
	return r, nil
}

// topicsReader takes a chunk of each topic in turn, so that a sample has some of all.
type topicsReader struct {
	readers []source.Reader // those that have not ended, the next one first
}

func (r *topicsReader) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	for len(r.readers) > 0 {
		next := r.readers[0]
		r.readers = r.readers[1:]
		if err := next.Read(ctx, c); !errors.Is(err, io.EOF) {
			r.readers = append(r.readers, next)
			return err
		}
		if err := next.Close(); err != nil {
			return err
		}
	}
	return io.EOF
}

func (r *topicsReader) Close() (err error) {
	for _, reader := range r.readers {
		err = errors.Join(err, reader.Close())
	}
	return err
}
