package segment

import (
	"bytes"
	"sort"

	"example.com/garnish/internal/base/keysort"
)

// A Cursor is at one record of a segment, or at none. It keeps the block that it read
// last, so that keys which lie together cost one read. After an error it is at none.
type Cursor struct {
	// Key and Value are valid until the cursor moves. Value is nil for a tombstone.
	Key, Value []byte
	// Word is the keysort.Word of Key.
	Word  uint64
	Valid bool

	segment *Segment
	cache   *Cache
	err     error

	own     summary // without a cache
	ownPart int

	part, number int // of the block, if it has records
	block        block
	index        int
	// The block has all keys from low on, and below high if there is one.
	low, high []byte
	bounded   bool
}

// NewCursor takes a nil cache for a cursor that mostly goes forward.
func (s *Segment) NewCursor(cache *Cache) *Cursor {
	return &Cursor{segment: s, cache: cache, ownPart: -1}
}

// Err returns the cursor's first error.
func (c *Cursor) Err() error { return c.err }

// Seek goes to the first record from a key on, if that starts with prefix. The key must too.
func (c *Cursor) Seek(from, prefix []byte) bool {
	c.Valid = false
	if c.err != nil || len(c.segment.parts) == 0 || !c.covers(from) && !c.loadFor(from) {
		return false
	}
	index := c.search(from)
	if index == c.block.count() && !bytes.HasPrefix(c.high, prefix) {
		return false
	}
	c.Valid = c.moveTo(index) && bytes.HasPrefix(c.Key, prefix)
	return c.Valid
}

// search returns the first place in the block from a key on. It tries the cursor's own
// and then a neighbour first, since a scan asks for those.
func (c *Cursor) search(from []byte) int {
	low, high := 0, c.block.count()
	middle := min(c.index, high-1)
	for tries := 0; low < high; tries++ {
		next := middle - 1
		if key, _ := c.block.record(middle); bytes.Compare(key, from) < 0 {
			low, next = middle+1, middle+1
		} else {
			high = middle
		}
		middle = next
		if tries > 0 {
			middle = (low + high) / 2
		}
	}
	return low
}

// Next goes to the following record. The cursor must be at one.
func (c *Cursor) Next() bool {
	c.Valid = c.moveTo(c.index + 1)
	return c.Valid
}

// moveTo takes a place in the block, or the one after its last.
func (c *Cursor) moveTo(index int) bool {
	if index == c.block.count() {
		index = 0
		if !c.bounded || !c.load(c.part, c.number+1) {
			return false
		}
	}
	c.index = index
	c.Key, c.Value = c.block.record(index)
	c.Word = keysort.Word(c.Key)
	return true
}

func (c *Cursor) covers(key []byte) bool {
	return c.block.count() > 0 && bytes.Compare(c.low, key) <= 0 && (!c.bounded || bytes.Compare(key, c.high) < 0)
}

// loadFor reads the block in which a key would be.
func (c *Cursor) loadFor(key []byte) bool {
	part := c.segment.partOf(key)
	s := c.summaryOf(part)
	if s == nil {
		return false
	}
	return c.load(part, sort.Search(s.blocks()-1, func(i int) bool { return bytes.Compare(s.separator(i+1), key) > 0 }))
}

// load reads a block. The number after a part's last stands for the next part's first.
func (c *Cursor) load(part, number int) bool {
	s := c.summaryOf(part)
	if s == nil {
		return false
	}
	if number == s.blocks() {
		return c.load(part+1, 0)
	}
	start := c.segment.parts[part].start
	from, to := s.extent(number)
	data, err := c.segment.readChecked(c.block.records, start+int64(from), start+int64(to))
	if err != nil {
		c.err = err
		return false
	}
	c.part, c.number, c.block = part, number, parseBlock(data)
	c.noteBounds(s)
	return true
}

func (c *Cursor) noteBounds(s *summary) {
	c.low = c.low[:0]
	if c.part > 0 || c.number > 0 {
		c.low = append(c.low, s.separator(c.number)...)
	}
	c.high = c.high[:0]
	if c.number+1 < s.blocks() {
		c.high = append(c.high, s.separator(c.number+1)...)
	} else if c.part+1 < len(c.segment.parts) {
		c.high = append(c.high, c.segment.parts[c.part+1].separator...)
	}
	c.bounded = len(c.high) > 0
}

// summaryOf returns nil after an error.
func (c *Cursor) summaryOf(part int) (s *summary) {
	p := &c.segment.parts[part]
	if c.cache != nil {
		s, c.err = c.cache.summary(c.segment, p)
		return s
	}
	if c.ownPart != part {
		c.ownPart = part
		c.own, c.err = c.segment.readSummary(c.own.filter, p)
	}
	if c.err != nil {
		return nil
	}
	return &c.own
}

// Before reports whether the cursor's key is less than another's. Both must be at a record.
func (c *Cursor) Before(other *Cursor) bool {
	return c.Word < other.Word || c.Word == other.Word && bytes.Compare(c.Key, other.Key) < 0
}
