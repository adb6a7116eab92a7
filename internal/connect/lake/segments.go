package lake

import (
	"context"

	"example.com/garnish/connector"
)

// segmenter encodes one partition's events, and hands on a segment whenever it has enough for one.
type segmenter struct {
	conversion *conversion
	encoder    encoder
	emit       func(segment []byte) error // keeps none of it
	jsonBytes  int64                      // in the encoder

	projected, segment []byte
}

func (c *conversion) newSegmenter(emit func(segment []byte) error) *segmenter {
	s, isReused := c.segmenters.Get().(*segmenter)
	if !isReused {
		s = &segmenter{conversion: c, encoder: c.codec.newEncoder()}
	}
	s.emit = emit
	return s
}

func (s *segmenter) add(object []byte) error {
	return s.addProjected(s.conversion.projection.apply(&s.projected, object))
}

func (s *segmenter) addProjected(object []byte) error {
	size := int64(len(object) + 1)
	if s.jsonBytes+size > s.conversion.segmentBytes {
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.jsonBytes += size
	if !s.encoder.Add(object) {
		return errMisfit
	}
	return nil
}

func (s *segmenter) addLines(lines connector.Batch) error {
	for object := range lines.All() {
		if err := s.add(object); err != nil {
			return err
		}
	}
	return nil
}

func (s *segmenter) flushIfFull() error {
	if s.encoder.Size() < s.conversion.heldBytes {
		return nil
	}
	return s.flush()
}

func (s *segmenter) flush() (err error) {
	if s.jsonBytes == 0 {
		return nil
	}
	s.jsonBytes = 0
	s.segment, err = s.encoder.Flush(s.segment[:0])
	if err != nil {
		return err
	}
	return s.emit(s.segment)
}

// close flushes, and leaves the segmenter's memory to the next.
func (s *segmenter) close() error {
	if err := s.flush(); err != nil {
		return err
	}
	s.emit = nil
	s.conversion.segmenters.Put(s)
	return nil
}

// hold waits until there is memory to write a partition's files.
func (c *conversion) hold(ctx context.Context, partition string) (release func(), err error) {
	weight := min(c.partitions[partition].bytes, int64(c.heldBytes))
	return func() { c.memory.Release(weight) }, c.memory.Acquire(ctx, weight)
}

// segments hands on all of a partition's events, in order.
func (c *conversion) segments(ctx context.Context, partition string, emit func(segment []byte) error) error {
	pieces, err := c.scratch.pieces(c.partitions[partition])
	if err != nil {
		return err
	}
	small := c.newSegmenter(emit)
	var content []byte
	for _, next := range pieces {
		if err := ctx.Err(); err != nil {
			return err
		}
		content, err = c.scratch.read(next, content)
		if err == nil {
			err = small.take(content, next.isRaw)
		}
		if err != nil {
			return err
		}
	}
	return small.close()
}

// take goes on with a piece.
func (s *segmenter) take(content []byte, isRaw bool) error {
	if isRaw {
		if err := s.addLines(content); err != nil {
			return err
		}
		return s.flushIfFull()
	}
	if err := s.flush(); err != nil {
		return err
	}
	return s.emit(content)
}
