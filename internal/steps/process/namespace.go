package process

import (
	"bytes"
	"iter"
	"slices"

	"example.com/garnish/internal/steps/process/host"
)

// A namespace is the pieces of the call's key, or those of its task.
type namespace struct {
	call    *call
	perTask bool
}

func (c *call) keyed() namespace { return namespace{call: c} }

// isStaged reports whether a piece goes by another name while its key is being cleared.
func (s namespace) isStaged(piece []byte) bool {
	return s.call.hidden != nothing && !s.perTask && s.call.plan.covers(s.call.hidden, piece)
}

func (s namespace) storedName(piece []byte) []byte {
	if s.isStaged(piece) {
		return stagedName(piece)
	}
	return piece
}

func (s namespace) get(piece []byte) []byte { return s.read(s.storedName(piece)) }

// set deletes the piece if value is nil.
func (s namespace) set(piece, value []byte) { s.write(s.storedName(piece), value) }

// read and write take a piece's stored name.
func (s namespace) read(piece []byte) []byte {
	switch c := s.call; {
	case s.perTask:
		return c.ctx.Space.Local().Get(piece)
	case c.needKey():
		return c.ctx.Space.Get(c.key, piece)
	}
	return nil
}

func (s namespace) write(piece, value []byte) {
	c := s.call
	if c.Trial {
		c.tried = append(c.tried, change{s, bytes.Clone(piece), bytes.Clone(s.read(piece))})
	}
	switch {
	case s.perTask && value == nil:
		c.ctx.Space.Local().Delete(piece)
	case s.perTask:
		c.ctx.Space.Local().Set(piece, value)
	case !c.needKey():
	case value == nil:
		c.ctx.Space.Delete(c.key, piece)
	default:
		c.ctx.Space.Set(c.key, piece, value)
		c.wrote = true
	}
}

// pieces is right only as far as they belong to the same state as from. It has one
// return, so that it is inlined and a loop over it allocates nothing.
func (s namespace) pieces(from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(piece, value []byte) bool) { s.each(from, yield) }
}

func (s namespace) each(from []byte, visit func(piece, value []byte) (more bool)) {
	space, key := s.call.ctx.Space, s.call.key
	switch {
	case s.perTask:
		space.Local().Pieces(from)(visit)
	case s.isStaged(from):
		space.PiecesWithin(key, stagedName(from), 1)(visit)
	default:
		space.PiecesWithin(key, from, 0)(visit)
	}
}

// remove deletes a value, and keeps the count of its list or map.
func (s namespace) remove(piece []byte) {
	if s.get(piece) == nil {
		return
	}
	s.set(piece, nil)
	if head, _, isElement := cutPiece(piece); isElement {
		s.count(head, -1)
	}
}

func (s namespace) count(piece []byte, change int64) {
	h := readHead(s.get(piece))
	h.count += change
	h.next += max(change, 0)
	if h.count <= 0 {
		s.set(piece, nil)
		return
	}
	s.call.stored = h.appendTo(s.call.stored[:0])
	s.set(piece, s.call.stored)
}

// A change is what a piece was before a trial wrote to it.
type change struct {
	space      namespace
	piece, was []byte
}

// endTrial undoes the changes of the call, if it was a trial.
func (c *call) endTrial() {
	c.Trial = false
	for _, tried := range slices.Backward(c.tried) {
		tried.space.write(tried.piece, tried.was)
	}
	c.tried = nil
}

// countAgain counts an element that is back in its list or map.
func (s namespace) countAgain(element []byte) {
	piece, subkey, _ := cutPiece(element)
	h := readHead(s.get(piece))
	if number, ok := host.ReadNumber(subkey); ok && (h.count == 0 || number >= h.next) {
		h.next = number + 1
	}
	h.count++
	s.call.stored = h.appendTo(s.call.stored[:0])
	s.set(piece, s.call.stored)
}
