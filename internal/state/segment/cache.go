package segment

import (
	"slices"

	"example.com/garnish/internal/base/prefetch"
)

// A Cache keeps filters and indexes in memory. It is for one goroutine.
//
// Up to half of it is for the filters of whole segments, which answer fastest. They are large,
// so one is read only once it has been missed often, and stays for as long as it is in use.
// The rest is for the summaries of parts, which are evicted by the clock algorithm.
type Cache struct {
	limitBytes int64

	parts []*part
	hand  int
	bytes int64 // of both sorts

	filtered      []*Segment // those with their filter of all rows
	filteredBytes int64
	asks          int64
}

const (
	// bytesPerAsk is how much of a filter can be read in the time that it saves one lookup.
	bytesPerAsk = 256
	// idleAsks is after how many lookups elsewhere a filter is no longer in use.
	idleAsks = 1 << 20
)

// allRows returns a segment's filter of all rows, or nil.
func (c *Cache) allRows(s *Segment) (filter, error) {
	c.asks++
	s.lastAsked = c.asks
	if s.allRows != nil || s.allRowsBytes == 0 {
		return s.allRows, nil
	}
	s.asks++
	if s.asks < s.allRowsBytes/bytesPerAsk {
		return nil, nil
	}
	s.asks = 0
	c.dropFilters(func(other *Segment) bool { return other.lastAsked < c.asks-idleAsks })
	if c.filteredBytes+s.allRowsBytes > c.limitBytes/2 {
		return nil, nil
	}
	c.makeRoom(s.allRowsBytes)
	buffer := make([]byte, s.allRowsBytes)
	prefetch.HugePages(buffer)
	start := s.parts[len(s.parts)-1].end
	var err error
	s.allRows, err = s.readChecked(buffer, start, start+s.allRowsBytes)
	if err == nil {
		c.filtered = append(c.filtered, s)
		c.filteredBytes += s.allRowsBytes
		c.bytes += s.allRowsBytes
	}
	return s.allRows, err
}

func (c *Cache) dropFilters(unwanted func(*Segment) bool) {
	c.filtered = slices.DeleteFunc(c.filtered, func(s *Segment) bool {
		if !unwanted(s) {
			return false
		}
		s.allRows = nil
		c.filteredBytes -= s.allRowsBytes
		c.bytes -= s.allRowsBytes
		return true
	})
}

// SetLimit may be called at any time. Under any limit, one summary is kept.
func (c *Cache) SetLimit(bytes int64) {
	c.limitBytes = bytes
	c.dropFilters(func(*Segment) bool { return c.filteredBytes > bytes/2 })
	c.makeRoom(0)
}

// makeRoom returns the memory of the last summary that has gone, if any has.
func (c *Cache) makeRoom(bytes int64) (buffer []byte) {
	for len(c.parts) > 0 && c.bytes+bytes > c.limitBytes {
		buffer = c.evict()
	}
	return buffer
}

// summary returns that of a part, which is valid until the next call.
func (c *Cache) summary(s *Segment, p *part) (*summary, error) {
	p.used = true
	if p.cached.filter != nil {
		return &p.cached, nil
	}
	var err error
	p.cached, err = s.readSummary(c.makeRoom(p.end-p.summaryAt), p)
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

// Forget drops all that it has of a segment.
func (c *Cache) Forget(s *Segment) {
	c.dropFilters(func(other *Segment) bool { return other == s })
	for i := range s.parts {
		c.take(&s.parts[i])
	}
	c.parts = slices.DeleteFunc(c.parts, func(p *part) bool { return p.cached.filter == nil })
}
