package lake

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
)

// This file sorts a shipment by partition, in one pass. Each core takes a slab of batches. The events of a
// partition that has a large share of it are encoded at once. The others' are put aside as they are, to
// be encoded when each partition's are together. So memory does not grow with the number of partitions,
// and neither does the number of small segments.

const (
	// A partition has a large share once it has so many bytes, and one in so many of all that are held.
	largeShareBytes = 256 << 10
	largeShareOneIn = 16
)

// conversion is one attempt to convert a shipment, under one schema.
type conversion struct {
	*converter
	codec codec
	// vettedHeader, unless it is nil, refuses each event with a field that it has no column for.
	vettedHeader []string
	// findsRepeats says that an event with a top-level name twice is a misfit.
	findsRepeats bool

	scratch    *scratch
	segmenters sync.Pool // of *segmenter

	linking    sync.Mutex // guards the fields below it
	partitions map[string]*chain
	jsonBytes  int64
	refuses    bool
}

func (c *conversion) run(ctx context.Context, batches connector.Batches, batchBytes int, write func(*conversion) error) (err error) {
	c.scratch, err = newScratch()
	if err != nil {
		return err
	}
	c.partitions = map[string]*chain{}
	err = c.scatter(ctx, batches, batchBytes)
	if err == nil {
		err = write(c)
	}
	return errors.Join(err, c.scratch.Close())
}

func (c *conversion) scatter(ctx context.Context, batches connector.Batches, batchBytes int) error {
	slabs := min(batches.Len()*batchBytes/c.format.slabBytes()+1, max(batches.Len(), 1))
	weight := int64(min(batches.Len()*batchBytes, c.heldBytes))
	group, running := errgroup.WithContext(ctx)
	turn := make(chan struct{}) // closed once the slabs before have been linked
	close(turn)
	for number := range slabs {
		if c.memory.Acquire(running, weight) != nil {
			break
		}
		own, next := turn, make(chan struct{})
		turn = next
		group.Go(func() error {
			defer c.memory.Release(weight)
			defer close(next)
			s := &slab{conversion: c, router: c.newRouter(c.vettedHeader), shares: map[string]*share{}}
			s.router.isChecked = c.findsRepeats
			err := s.read(running, batches, number*batches.Len()/slabs, (number+1)*batches.Len()/slabs)
			if err != nil {
				return err
			}
			<-own
			c.linking.Lock() // a slab that fails does not wait for its turn
			defer c.linking.Unlock()
			return s.link()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// slab is one core's run of batches.
type slab struct {
	conversion *conversion
	router     *router
	shares     map[string]*share
	encoding   []*share // those that have a segmenter
	rawBytes   int      // held in all shares
	heldJSON   int      // read since the last spill
	jsonBytes  int64
	refuses    bool
}

// share is a slab's events of one partition.
type share struct {
	raw       []byte     // JSON Lines, unless there is a segmenter
	segmenter *segmenter // nil unless the share is large
	waiting   [][]byte   // for the segmenter, in the batch that is being read
	pieces    []piece
}

func (s *slab) read(ctx context.Context, batches connector.Batches, first, end int) (err error) {
	var batch connector.Batch
	for number := first; number < end; number++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch, err = batches.Read(number, batch)
		if err != nil {
			return err
		}
		s.jsonBytes += int64(len(batch))
		for object := range batch.All() {
			if err := s.add(object); err != nil {
				return err
			}
		}
		if err := s.encodeWaiting(); err != nil {
			return err
		}
		if s.size() < s.conversion.heldBytes {
			continue
		}
		if err := s.spill(); err != nil {
			return err
		}
	}
	return s.spill()
}

func (s *slab) add(object []byte) error {
	name, refusal := s.router.route(object)
	if refusal != nil {
		s.refuses = true
		return nil //nolint:nilerr // It is reported later.
	}
	to := s.shares[string(name)]
	if to == nil {
		to = &share{}
		s.shares[string(name)] = to
	}
	s.heldJSON += len(object)
	if to.segmenter != nil {
		to.waiting = append(to.waiting, object)
		return nil
	}
	to.raw = append(append(to.raw, object...), '\n')
	s.rawBytes += len(object) + 1
	if len(to.raw) < largeShareBytes || len(to.raw) < s.heldJSON/largeShareOneIn {
		return nil
	}
	return s.startEncoding(to)
}

func (s *slab) startEncoding(large *share) error {
	large.segmenter = s.conversion.newSegmenter(func(segment []byte) error { return s.putAside(large, segment, false) })
	s.encoding = append(s.encoding, large)
	raw := large.raw
	large.raw = nil
	s.rawBytes -= len(raw)
	return large.segmenter.addLines(raw)
}

// encodeWaiting takes one partition after another, so that its columns stay in the processor's cache.
func (s *slab) encodeWaiting() error {
	for _, large := range s.encoding {
		for _, object := range large.waiting {
			if err := large.segmenter.add(object); err != nil {
				return err
			}
		}
		large.waiting = large.waiting[:0]
	}
	return nil
}

func (s *slab) size() int {
	size := s.rawBytes
	for _, large := range s.encoding {
		size += large.segmenter.encoder.Size()
	}
	return size
}

func (s *slab) putAside(of *share, content []byte, isRaw bool) error {
	offset, err := s.conversion.scratch.append(content)
	of.pieces = append(of.pieces, piece{offset: offset, size: int64(len(content)), isRaw: isRaw})
	return err
}

// spill puts all that is held into the scratch file.
func (s *slab) spill() error {
	for _, large := range s.encoding {
		if err := large.segmenter.close(); err != nil {
			return err
		}
		large.segmenter, large.waiting = nil, nil
	}
	for _, small := range s.shares {
		if len(small.raw) == 0 {
			continue
		}
		if err := s.putAside(small, small.raw, true); err != nil {
			return err
		}
		small.raw = nil
	}
	s.encoding, s.rawBytes, s.heldJSON = nil, 0, 0
	return nil
}

// link adds the slab's pieces to their partitions.
func (s *slab) link() error {
	c := s.conversion
	c.jsonBytes += s.jsonBytes
	c.refuses = c.refuses || s.refuses
	additions := map[*chain][]piece{}
	for name, done := range s.shares {
		if c.partitions[name] == nil {
			c.partitions[name] = &chain{}
		}
		additions[c.partitions[name]] = done.pieces
	}
	return c.scratch.extend(additions)
}
