package process

import (
	"bytes"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// AddState implements host.Planner.
func (p *Plan) AddState(s *host.State) {
	p.claim(s.Name)
	switch {
	case s.TTL < 0:
		p.refuse("the TTL of %s is negative", s.Name)
	case s.TTL > 0 && s.PerTask:
		p.refuse("%s is PerTask, so it cannot have a TTL", s.Name)
	}
	s.Prefix = pieceOf(byte(s.Kind), s.Name)
	p.states = append(p.states, s)
}

// elementPiece returns the name of a value's piece, which is valid until the next.
func (c *call) elementPiece(s *host.State, subkey []byte) []byte {
	if s.Kind == host.Single {
		return s.Prefix
	}
	c.piece = append(append(append(c.piece[:0], s.Prefix...), elementMark), subkey...)
	return c.piece
}

func (c *call) namespaceOf(s *host.State) namespace { return namespace{c, s.PerTask} }

// Get implements host.Task.
func (c *call) Get(s *host.State, subkey []byte) []byte {
	return c.unexpired(c.namespaceOf(s).get(c.elementPiece(s, subkey)))
}

// Set implements host.Task.
func (c *call) Set(s *host.State, subkey, value []byte) {
	space := c.namespaceOf(s)
	piece := c.elementPiece(s, subkey)
	var old []byte
	if s.Kind == host.TextMap || s.Kind == host.NumberMap || s.Kind == host.Single && s.TTL > 0 {
		old = space.get(piece)
	}
	if s.TTL > 0 && c.needKey() {
		value = c.expiring(piece, old, value, s.TTL)
	}
	space.set(piece, value)
	if old == nil && s.Kind != host.Single {
		space.count(s.Prefix, +1)
	}
}

// Append implements host.Task.
func (c *call) Append(s *host.State, value []byte) {
	c.Subkey = host.AppendNumber(c.Subkey[:0], readHead(c.namespaceOf(s).get(s.Prefix)).next)
	c.Set(s, c.Subkey, value)
}

// Delete implements host.Task.
func (c *call) Delete(s *host.State, subkey []byte) {
	c.namespaceOf(s).remove(c.elementPiece(s, subkey))
}

// Scan implements host.Task.
func (c *call) Scan(s *host.State, from []byte, visit func(subkey, value []byte) bool) {
	space := c.namespaceOf(s)
	if space.get(s.Prefix) == nil {
		return // which is much cheaper to find out than by a scan
	}
	for piece, stored := range space.pieces(c.elementPiece(s, from)) {
		if !bytes.HasPrefix(piece, s.Prefix) {
			return
		}
		value := c.unexpired(stored)
		if value != nil && !visit(piece[len(s.Prefix)+1:], value) {
			return
		}
	}
}

// Len implements host.Task. The stored count includes what has expired.
func (c *call) Len(s *host.State) int {
	if s.TTL == 0 {
		return int(readHead(c.namespaceOf(s).get(s.Prefix)).count)
	}
	count := 0
	c.Scan(s, nil, func(_, _ []byte) bool {
		count++
		return true
	})
	return count
}

// IsEmpty implements host.Task.
func (c *call) IsEmpty(s *host.State) bool {
	if s.Kind == host.Single {
		return c.Get(s, nil) == nil
	}
	empty := true
	c.Scan(s, nil, func(_, _ []byte) bool {
		empty = false
		return false
	})
	return empty
}

// Clear implements host.Task.
func (c *call) Clear(s *host.State) {
	space := c.namespaceOf(s)
	if s.Kind == host.Single || space.get(s.Prefix) == nil {
		space.set(s.Prefix, nil)
		return
	}
	for piece := range space.pieces(s.Prefix) {
		if !bytes.HasPrefix(piece, s.Prefix) {
			return
		}
		space.set(piece, nil)
	}
}

// unexpired returns the JSON of a stored value, or nil if its time has passed.
// A stray time expires nothing.
func (c *call) unexpired(stored []byte) []byte {
	expiry, value := cutExpiry(stored)
	if expiry <= c.Time && expiry != event.MaxTime && !operator.FarFuture(c.Time, c.ctx.Now) {
		return nil
	}
	return value
}

// expiring returns a value with its expiry, which never moves back. Only the
// first write sets a timer; that follows the expiry when it fires.
func (c *call) expiring(piece, old, value []byte, ttl time.Duration) []byte {
	expiry := c.Time.Add(ttl)
	if operator.FarFuture(c.Time, c.ctx.Now) {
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
func (c *call) expire(due *keyclock.Due) {
	space := namespace{call: c}
	piece := due.Tag[1:]
	if expiry, _ := cutExpiry(space.get(piece)); expiry <= due.At {
		space.remove(piece)
	} else if expiry != event.MaxTime {
		c.clock.Set(expiry, c.key, due.Tag, nil)
	}
}
