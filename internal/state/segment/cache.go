package segment

import "slices"

// A Cache keeps the summaries of parts in memory, and evicts them by the clock
// algorithm. It is for one goroutine. The zero value keeps one at a time.
type Cache struct {
	LimitBytes int64

	parts []*part
	hand  int
	bytes int64
}

// summary returns that of a part, which is valid until the next call.
func (c *Cache) summary(s *Segment, p *part) (*summary, error) {
	p.used = true
	if p.cached.filter != nil {
		return &p.cached, nil
	}
	var buffer []byte
	for len(c.parts) > 0 && c.bytes+p.end-p.summaryAt > c.LimitBytes {
		buffer = c.evict()
	}
	var err error
	p.cached, err = s.readSummary(buffer, p)
	if err != nil {
		return nil, err
	}
	c.parts = append(c.parts, p)
	c.bytes += int64(cap(p.cached.filter))
	return &p.cached, nil
}

// evict returns the memory of the summary that has gone.
func (c *Cache) evict() (buffer []byte) {
	for {
		c.hand = (c.hand + 1) % len(c.parts)
		p := c.parts[c.hand]
		if p.used {
			p.used = false
			continue
		}
		last := len(c.parts) - 1
		c.parts[c.hand] = c.parts[last]
		c.parts = slices.Delete(c.parts, last, last+1)
		return c.take(p)
	}
}

func (c *Cache) take(p *part) (buffer []byte) {
	buffer = p.cached.filter
	c.bytes -= int64(cap(buffer))
	p.cached = summary{}
	return buffer
}

// Forget drops the summaries of a segment.
func (c *Cache) Forget(s *Segment) {
	for i := range s.parts {
		c.take(&s.parts[i])
	}
	c.parts = slices.DeleteFunc(c.parts, func(p *part) bool { return p.cached.filter == nil })
}
