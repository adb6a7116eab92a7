package process

import (
	"bytes"

	"example.com/garnish/internal/steps/process/host"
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
	if s.Lasting {
		p.lasting = append(p.lasting, s)
	}
	if s.TTL > 0 {
		p.forgets = true
		p.shelves = p.shelves || s.Kind != host.Single
	}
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
	space := c.namespaceOf(s)
	h := readHead(space.get(s.Prefix))
	if h.count == 0 && s.TTL > 0 {
		// Elements that are shelved keep their numbers, which are lower than this.
		h.next = int64(c.Time)
		c.stored = h.appendTo(c.stored[:0])
		space.set(s.Prefix, c.stored)
	}
	c.Subkey = host.AppendNumber(c.Subkey[:0], h.next)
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
	wasStaged := space.isStaged(s.Prefix)
	for piece, stored := range space.pieces(c.elementPiece(s, from)) {
		if !bytes.HasPrefix(piece, s.Prefix) || space.isStaged(s.Prefix) != wasStaged { // visit may clear the key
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
