package process

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// A key may have more state than one call can remove within the memory limit. What is
// left is then hidden at once, and Advance removes it in batches before it does anything
// else. Until then, what calls write to the key is staged under another name.

// maxClearedBytes is about how much memory one batch of removals may take.
const maxClearedBytes = 1 << 20

// An extent is which of a key's pieces are cleared.
type extent byte

const (
	nothing extent = iota
	allButLasting
	everything
)

func (p *Plan) covers(s extent, piece []byte) bool {
	if s != allButLasting {
		return s == everything
	}
	return !slices.ContainsFunc(p.lasting, func(state *host.State) bool { return bytes.HasPrefix(piece, state.Prefix) })
}

// A clearing is the removal of one key's pieces, while it is under way.
type clearing struct {
	extent  extent
	forgets bool   // it was not for an event, so the key's watermark may go with its state
	from    []byte // the first piece that is left
}

func readClearing(stored []byte) clearing {
	if len(stored) < 2 {
		return clearing{}
	}
	return clearing{extent: extent(stored[0]), forgets: stored[1] != 0, from: bytes.Clone(stored[2:])}
}

func (c *call) saveClearing(cl clearing) {
	stored := []byte{byte(cl.extent), 0}
	if cl.forgets {
		stored[1] = 1
	}
	c.clearings.Set(event.MinTime, c.key, nil, append(stored, cl.from...))
}

// findHidden must come before a call uses its key's state.
func (c *call) findHidden() {
	c.hidden = nothing
	if c.hasKey && c.clearings.Next() != event.MaxTime {
		stored, _ := c.clearings.Get(event.MinTime, c.key, nil)
		c.hidden = readClearing(stored).extent
	}
}

// ClearKey implements host.Task.
func (c *call) ClearKey() {
	if c.needKey() {
		c.clear(everything)
	}
}

// clear removes or hides the key's pieces.
func (c *call) clear(s extent) {
	space := c.keyed()
	if c.hidden != nothing {
		for staged := range c.ctx.Space.PiecesWithin(c.key, []byte{stagedMark}, 1) {
			if c.plan.covers(s, staged) {
				space.write(stagedName(staged), nil)
			}
		}
	}
	if c.hidden >= s {
		return
	}
	rest := c.removeBatch(clearing{extent: s, forgets: c.Event == nil})
	if rest.extent == nothing && c.hidden == nothing {
		return
	}
	c.hidden = s
	rest.extent = s
	if !c.Trial {
		c.saveClearing(rest)
	}
}

// removeBatch returns what is left to do, which has no extent if that is nothing.
func (c *call) removeBatch(cl clearing) clearing {
	const overheadBytes = 128
	sizeBytes := 0
	for piece, value := range c.ctx.Space.Pieces(c.key, cl.from) {
		if len(piece) > 0 && piece[0] >= stagedMark {
			break
		}
		if sizeBytes >= maxClearedBytes {
			cl.from = bytes.Clone(piece)
			return cl
		}
		sizeBytes += len(c.key) + len(piece) + len(value) + overheadBytes
		if c.plan.covers(cl.extent, piece) {
			c.keyed().write(piece, nil)
		}
	}
	return clearing{}
}

func stagedName(piece []byte) []byte { return append([]byte{stagedMark}, piece...) }

// clearMore takes a clearing one batch further, and reports whether there was any.
func (in *instance) clearMore() bool {
	if in.clearings.Next() == event.MaxTime {
		return false
	}
	entry, ok := in.clearings.Pop(event.MinTime)
	if !ok {
		return false
	}
	in.key, in.hasKey = append(in.key[:0], entry.Key...), true
	cl := readClearing(entry.Payload)
	if rest := in.removeBatch(cl); rest.extent != nothing {
		in.saveClearing(rest)
		return true
	}
	space := in.ctx.Space
	for piece, value := range space.PiecesWithin(in.key, []byte{stagedMark}, 1) {
		staged := stagedName(piece)
		space.Set(in.key, staged[1:], bytes.Clone(value))
		space.Delete(in.key, staged)
	}
	if cl.forgets {
		in.clock.Forget(in.key)
	}
	return true
}
