package process

import (
	"bytes"
	"iter"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Slot is one declared piece of state. Its values are JSON, each at a place; a
// single value's place is ignored.
type Slot struct {
	Kind    Kind
	Name    string
	TTL     time.Duration
	PerTask bool

	head []byte // the start of all its pieces
}

// Declare adds a slot to the plan.
func (p *Plan) Declare(s *Slot) {
	p.claim(s.Name)
	switch {
	case s.TTL < 0:
		p.refuse("the TTL of %s is negative", s.Name)
	case s.TTL > 0 && s.PerTask:
		p.refuse("%s is PerTask, so it cannot have a TTL", s.Name)
	}
	s.head = pieceOf(byte(s.Kind), s.Name)
	p.slots = append(p.slots, s)
}

// piece is valid until the next.
func (s *Slot) piece(c *Call, place []byte) []byte {
	if s.Kind == Single {
		return s.head
	}
	c.piece = append(append(append(c.piece[:0], s.head...), elementMark), place...)
	return c.piece
}

func (s *Slot) shelf(c *Call) shelf { return shelf{c, s.PerTask} }

// Get returns a value, or nil.
func (s *Slot) Get(c *Call, place []byte) []byte {
	return c.unexpired(s.shelf(c).get(s.piece(c, place)))
}

// Set stores a value.
func (s *Slot) Set(c *Call, place, value []byte) {
	shelf := s.shelf(c)
	piece := s.piece(c, place)
	var old []byte
	if s.Kind == TextMap || s.Kind == NumberMap || s.Kind == Single && s.TTL > 0 {
		old = shelf.get(piece)
	}
	if s.TTL > 0 && c.needKey() {
		value = c.expiring(piece, old, value, s.TTL)
	}
	shelf.set(piece, value)
	if old == nil && s.Kind != Single {
		shelf.count(s.head, +1)
	}
}

// Append adds a value to a list.
func (s *Slot) Append(c *Call, value []byte) {
	c.Place = AppendNumber(c.Place[:0], readHead(s.shelf(c).get(s.head)).next)
	s.Set(c, c.Place, value)
}

// Delete removes a value, if it is there.
func (s *Slot) Delete(c *Call, place []byte) { s.shelf(c).remove(s.piece(c, place)) }

// From yields the elements from a place on. Both are valid until the next.
func (s *Slot) From(c *Call, start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(place, value []byte) bool) {
		shelf := s.shelf(c)
		if shelf.get(s.head) == nil {
			return // which is much cheaper to find out than by a scan
		}
		for piece, stored := range shelf.pieces(s.piece(c, start)) {
			if !bytes.HasPrefix(piece, s.head) {
				return
			}
			if value := c.unexpired(stored); value != nil && !yield(piece[len(s.head)+1:], value) {
				return
			}
		}
	}
}

// Len returns the number of elements.
func (s *Slot) Len(c *Call) (n int) {
	if s.TTL == 0 {
		return int(readHead(s.shelf(c).get(s.head)).count)
	}
	for range s.From(c, nil) {
		n++
	}
	return n
}

// IsEmpty reports whether there is no value.
func (s *Slot) IsEmpty(c *Call) bool {
	if s.Kind == Single {
		return s.Get(c, nil) == nil
	}
	for range s.From(c, nil) {
		return false
	}
	return true
}

// Clear removes all values.
func (s *Slot) Clear(c *Call) {
	shelf := s.shelf(c)
	if s.Kind == Single || shelf.get(s.head) == nil {
		shelf.set(s.head, nil)
		return
	}
	for piece := range shelf.pieces(s.head) {
		if !bytes.HasPrefix(piece, s.head) {
			return
		}
		shelf.set(piece, nil)
	}
}

// unexpired returns the JSON of a stored value, or nil if its time has passed.
// A stray time expires nothing.
func (c *Call) unexpired(stored []byte) []byte {
	expiry, value := cutExpiry(stored)
	if expiry <= c.Time && expiry != event.MaxTime && !operator.Stray(c.Time, c.ctx.Now) {
		return nil
	}
	return value
}

// expiring returns a value with its expiry, which never moves back. Only the
// first write sets a timer; that follows the expiry when it fires.
func (c *Call) expiring(piece, old, value []byte, ttl time.Duration) []byte {
	expiry := c.Time.Add(ttl)
	if operator.Stray(c.Time, c.ctx.Now) {
		expiry = c.ctx.Now.Add(ttl)
	}
	if was, _ := cutExpiry(old); was != event.MaxTime {
		expiry = max(expiry, was)
	} else {
		c.stored = append(append(c.stored[:0], expiryTag), piece...)
		c.clock.Set(expiry, c.key, c.stored, nil)
	}
	c.stored = append(wire.AppendOrdered(append(c.stored[:0], expiryMark), expiry), value...)
	return c.stored
}

// expire removes the piece that a timer was set for, or sets the timer again.
func (c *Call) expire(due *keyclock.Due) {
	shelf := shelf{call: c}
	piece := due.Tag[1:]
	if expiry, _ := cutExpiry(shelf.get(piece)); expiry <= due.At {
		shelf.remove(piece)
	} else if expiry != event.MaxTime {
		c.clock.Set(expiry, c.key, due.Tag, nil)
	}
}
