package sandbox

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
)

// pipePause is how long a pipe that is empty but open is left alone.
const pipePause = 2 * time.Millisecond

// Sample reads up to so many records from the start of a source.
type Sample struct {
	Reader source.Reader
	Left   int
	// Piped says to wait for the source to be closed, and not only to be empty.
	Piped bool
}

// Read fills a chunk with decoded records, and reports whether there were any left.
func (s *Sample) Read(ctx context.Context, c *source.Chunk) (got bool, err error) {
	for s.Left > 0 {
		err = s.Reader.Read(ctx, c)
		if err == nil {
			c.Decode()
			c.Records = c.Records[:min(len(c.Records), s.Left)]
			s.Left -= len(c.Records)
			return true, nil
		}
		if log, ok := s.Reader.(source.Log); ok && s.Piped && errors.Is(err, io.EOF) {
			err = log.Probe(ctx)
			if err == nil {
				wait.For(ctx, pipePause)
				err = ctx.Err()
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, source.ErrEnded) {
			s.Left = 0
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}
