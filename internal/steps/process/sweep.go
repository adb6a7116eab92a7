package process

import (
	"bytes"
	"errors"
	"slices"
)

// Sweep is a declared visit to every key that has state. How far one has come is
// in the store, so it may span commits and restarts.
type Sweep struct {
	Name   string
	prefix []byte
	visit  Handler
}

// Sweep declares a sweep.
func (p *Plan) Sweep(name string, visit Handler) *Sweep {
	p.claim(name)
	s := &Sweep{name, pieceOf(sweepPiece, name), visit}
	p.sweeps = append(p.sweeps, s)
	return s
}

// Start asks for the sweep, from the first key.
func (s *Sweep) Start(c *Call, payload []byte) {
	if c.sweep == s {
		c.Fail(errors.New("a sweep cannot start itself, since it would never end"))
	}
	c.ctx.Space.Local().Set(slices.Concat(s.prefix, payload), nil)
	c.maySweep = true
}

// visitKey takes a sweep one key further, and reports whether there was one.
func (in *instance) visitKey() (worked bool) {
	if !in.maySweep {
		return false
	}
	for _, s := range in.plan.sweeps {
		for piece, cursor := range in.ctx.Space.Local().Pieces(s.prefix) {
			if !bytes.HasPrefix(piece, s.prefix) {
				break
			}
			in.visitNext(s, bytes.Clone(piece), cursor)
			return true
		}
	}
	in.maySweep = false
	return false
}

func (in *instance) visitNext(s *Sweep, piece, cursor []byte) {
	space := in.ctx.Space
	var key []byte
	var ok bool
	if len(cursor) == 0 {
		key, ok = space.FirstKey()
	} else {
		key, ok = space.KeyAfter(cursor[1:])
	}
	if !ok {
		space.Local().Delete(piece)
		return
	}
	space.Local().Set(piece, append([]byte{cursorMark}, key...))
	if in.clock.HasState(key) {
		in.begin(key, true)
		in.Payload = piece[len(s.prefix):]
		in.sweep = s
		in.run(s.visit)
		in.sweep = nil
		in.finish("sweep", []byte(s.Name))
	}
}
