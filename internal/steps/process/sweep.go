package process

import (
	"bytes"
	"errors"
	"slices"

	"example.com/garnish/internal/steps/process/host"
)

// AddSweep implements host.Planner.
func (p *Plan) AddSweep(s *host.Sweep) {
	p.claim(s.Name)
	s.Prefix = pieceOf(sweepPiece, s.Name)
	p.sweeps = append(p.sweeps, s)
}

// StartSweep implements host.Task.
func (c *call) StartSweep(s *host.Sweep, payload []byte) {
	if c.sweep == s {
		c.Fail(errors.New("a sweep cannot start itself, since it would never end"))
	}
	if c.Trial {
		return
	}
	c.ctx.Space.Local().Set(slices.Concat(s.Prefix, payload), nil)
	c.maySweep = true
}

// visitKey takes a sweep one key further, and reports whether there was one.
func (in *instance) visitKey() (worked bool) {
	if !in.maySweep {
		return false
	}
	for _, s := range in.plan.sweeps {
		for piece, cursor := range in.ctx.Space.Local().Pieces(s.Prefix) {
			if !bytes.HasPrefix(piece, s.Prefix) {
				break
			}
			in.visitNext(s, bytes.Clone(piece), cursor)
			return true
		}
	}
	in.maySweep = false
	return false
}

func (in *instance) visitNext(s *host.Sweep, piece, stored []byte) {
	space := in.ctx.Space
	at := readCursor(stored)
	var ok bool
	if at.last == nil {
		at.last, ok = space.FirstKey()
	} else {
		at.last, ok = space.KeyAfter(at.last)
	}
	if !ok {
		space.Local().Delete(piece)
		return
	}
	key, visited := at.last, at.wasVisited()
	space.Local().Set(piece, at.stored())
	if !visited && in.clock.HasState(key) {
		in.begin(key, true)
		if _, lapsed := in.clock.Latest(key, in.Time); lapsed {
			return
		}
		in.Payload = piece[len(s.Prefix):]
		in.sweep = s
		in.run(s.Visit)
		in.sweep = nil
		in.finish("sweep", []byte(s.Name))
	}
}
