package exchange

import (
	"context"
	"fmt"
	"math"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// Log is the partition that a receiver reads.
type Log interface {
	// Read fills a chunk if there is anything to read just now. A record's Line is
	// its offset, and one with no Message is a gap in the offsets.
	Read(ctx context.Context, chunk *source.Chunk) (got bool, err error)
	// Seek has the next Read start at a position that has been reached before.
	Seek(ctx context.Context, to source.Position) error
	// Ended reports that all has been read that this run is to read.
	Ended() bool
}

const (
	nobody = -1
	noEnd  = math.MaxInt64
)

// cursor sorts a log's records into a queue for each sender, in bounded memory.
//
// A queue with no room stops following, and the log serves as its buffer. When it
// has run empty and is waited for, the cursor goes back for it, and stays until it
// is full again. So no record is read more often than once for each sender.
type cursor struct {
	log     Log
	chunk   source.Chunk
	start   source.Position // of the last chunk
	queues  []queue
	ordered bool

	bytes, maxBytes int
	offset          int64 // that the log is at
	furthest        int64 // that it has ever been at
	end             int64 // where it has ended, or noEnd
	serving         int   // the sender that the last seek was for
}

func newCursor(cfg ReceiverConfig) cursor {
	from := cfg.From.Offset
	c := cursor{log: cfg.Log, ordered: cfg.Ordered, start: cfg.From, maxBytes: cfg.BufferBytes, offset: from, furthest: from, end: noEnd, serving: nobody}
	c.chunk.Size = cfg.ChunkBytes
	for _, sender := range cfg.Senders {
		q := newQueue(max(from, sender.Next), c.ordered)
		q.skip = sender.Taken
		c.queues = append(c.queues, q)
	}
	return c
}

// unread returns the first offset that a sender's queue has not seen.
func (c *cursor) unread(sender int) int64 {
	q := &c.queues[sender]
	if q.following {
		return max(q.want, c.offset)
	}
	return q.want
}

// resumeOffset returns the first offset whose record may not have been passed on.
func (c *cursor) resumeOffset() int64 {
	resume := c.furthest
	for i := range c.queues {
		if q := &c.queues[i]; !q.empty() {
			resume = min(resume, q.head().offset)
		} else {
			resume = min(resume, c.unread(i))
		}
	}
	return resume
}

func (c *cursor) positionAt(offset int64) source.Position {
	position := c.start
	position.Offset = offset
	return position
}

func (c *cursor) noteEnd() {
	if c.end == noEnd && c.log.Ended() {
		c.end = c.offset
	}
}

func (c *cursor) pop(sender int) {
	q := &c.queues[sender]
	before := q.bytes
	q.pop()
	c.bytes += q.bytes - before
}

// readFor reads a chunk on behalf of a sender that is waited for or, for nobody,
// of the one that is furthest behind.
func (c *cursor) readFor(ctx context.Context, sender int) (got bool, err error) {
	if sender == nobody {
		sender = c.furthestBehind()
	}
	if c.mustSeek(sender) {
		if err := c.seek(ctx, sender); err != nil {
			return false, err
		}
	}
	got, err = c.log.Read(ctx, &c.chunk)
	if got {
		err = c.sort()
	}
	c.noteEnd()
	return got, err
}

func (c *cursor) furthestBehind() (sender int) {
	for i := range c.queues {
		if c.unread(i) < c.unread(sender) {
			sender = i
		}
	}
	return sender
}

func (c *cursor) mustSeek(sender int) bool {
	isFed := func(sender int) bool { return c.queues[sender].following && c.queues[sender].want <= c.offset }
	filling := c.serving != nobody && isFed(c.serving) && c.offset < c.furthest
	return !isFed(sender) && !filling && c.queues[sender].want <= c.furthest
}

func (c *cursor) seek(ctx context.Context, sender int) error {
	to := c.unread(sender)
	for i := range c.queues {
		q := &c.queues[i]
		q.want = c.unread(i)
		q.following = q.want >= to
	}
	c.offset = to
	c.serving = sender
	return c.log.Seek(ctx, c.positionAt(to))
}

func (c *cursor) sort() error {
	c.start = c.chunk.Start
	for i := range c.chunk.Records {
		record := &c.chunk.Records[i]
		if record.Message != nil {
			if err := c.enqueue(record); err != nil {
				return fmt.Errorf("%s: %w", event.Place{Origin: c.start.Origin, Line: record.Line}, err)
			}
		}
		c.offset = record.End
	}
	c.furthest = max(c.furthest, c.offset)
	return nil
}

func (c *cursor) enqueue(record *source.Record) error {
	h, body, err := parse(record.Raw)
	if err != nil {
		return err
	}
	for len(c.queues) <= int(h.sender) {
		c.queues = append(c.queues, newQueue(c.furthest, c.ordered))
	}
	q := &c.queues[h.sender]
	if !q.following || record.Line < q.want {
		return nil
	}
	if c.ordered && c.bytes > c.maxBytes && q.bytes > c.maxBytes/len(c.queues) && !q.looksAhead() {
		q.following = false
		q.want = record.Line
		return nil
	}
	before := q.bytes
	q.add(Update{header: h, offset: record.Line}, body)
	c.bytes += q.bytes - before
	return nil
}
