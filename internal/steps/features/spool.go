package features

import (
	"encoding/binary"
	"errors"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// A spool is in these pieces of the task's own:
//
//	'q'            first page, last page, offset in the first, count, tried
//	'r' number(8)  a page: entries, each as a field
const (
	spoolPagePrefix = 'r'
	spoolPageBytes  = 64 << 10
)

var (
	spoolPiece = []byte{'q'}

	errSpoolDamaged = errors.New("its waiting events are damaged; restore the state from a copy, or start it afresh with --reset")
)

// spool is a queue on disk, of which only the first page and the last are in memory.
// Its changes are rolled back with the store's, and reach that at the latest in flush.
type spool struct {
	spoolState
	store *state.Store
	local *state.Local

	undoStack []spoolState // as it was before each change since settle
	undo      func()
	spare     []byte // the memory of a page that is no longer needed
}

// spoolState can be copied to be gone back to: the bytes of a page never change.
type spoolState struct {
	first, last uint64
	offset      uint64 // of the front, in the first page
	count       uint64
	// tried says that the front has been emitted. If it is still there afterwards, it has failed.
	tried   bool
	reading []byte // the first page, unless that is the last
	writing []byte // the last page
	retired []byte // the page before the first, which a rollback may need again
	dirty   bool
}

func openSpool(ctx *operator.Context) (*spool, error) {
	s := &spool{store: ctx.Store, local: ctx.Space.Local()}
	s.undo = func() {
		top := len(s.undoStack) - 1
		s.spoolState, s.undoStack = s.undoStack[top], s.undoStack[:top]
	}
	stored := s.local.Get(spoolPiece)
	s.first, stored = wire.CutUvarint(stored)
	s.last, stored = wire.CutUvarint(stored)
	s.offset, stored = wire.CutUvarint(stored)
	s.count, stored = wire.CutUvarint(stored)
	s.tried, _ = cutFlag(stored)
	s.writing = s.load(s.last)
	if s.first < s.last {
		s.reading = s.load(s.first)
	}
	if s.count > 0 && s.front() == nil {
		return nil, errSpoolDamaged
	}
	return s, ctx.Store.Err()
}

func spoolPageName(page uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{spoolPagePrefix}, page)
}

func (s *spool) load(page uint64) []byte {
	return append(s.takeSpare(), s.local.Get(spoolPageName(page))...)
}

func (s *spool) takeSpare() (empty []byte) {
	empty, s.spare = s.spare[:0], nil
	return empty
}

// settle is told that no change so far will be rolled back, and that no entry is in use.
func (s *spool) settle() {
	s.undoStack = s.undoStack[:0]
	if s.retired != nil {
		s.spare, s.retired = s.retired, nil
	}
}

// willChange comes before every change.
func (s *spool) willChange() {
	s.undoStack = append(s.undoStack, s.spoolState)
	s.store.OnRollback(s.undo)
	s.dirty = true
}

// push copies an entry to the back.
func (s *spool) push(entry []byte) {
	s.willChange()
	if len(s.writing) >= spoolPageBytes {
		s.local.Set(spoolPageName(s.last), s.writing)
		if s.first == s.last {
			s.reading = s.writing
		}
		s.last++
		s.writing = slices.Grow(s.takeSpare(), spoolPageBytes+spoolPageBytes/8)
	}
	s.writing = wire.AppendField(s.writing, entry)
	s.count++
	s.turnPage()
}

// unread returns the first page from the front on.
func (s *spool) unread() []byte {
	page := s.reading
	if s.first == s.last {
		page = s.writing
	}
	return page[min(s.offset, uint64(len(page))):]
}

// front returns the first entry, or nil.
func (s *spool) front() []byte {
	entry, _ := wire.CutField(s.unread())
	return entry
}

// try notes that the front has been emitted.
func (s *spool) try() {
	s.willChange()
	s.tried = true
}

// pop removes the front.
func (s *spool) pop() {
	s.willChange()
	unread := s.unread()
	_, rest := wire.CutField(unread)
	s.offset += uint64(len(unread) - len(rest))
	s.count--
	s.tried = false
	s.turnPage()
}

// turnPage deletes the first page if it has been read and is not the last.
func (s *spool) turnPage() {
	if s.first == s.last || len(s.unread()) > 0 {
		return
	}
	s.local.Delete(spoolPageName(s.first))
	s.first++
	s.offset = 0
	s.retired, s.reading = s.reading, nil
	if s.first < s.last {
		s.reading = s.load(s.first)
	}
}

// flush must not be rolled back. An empty spool leaves nothing in the store.
func (s *spool) flush() {
	if !s.dirty {
		return
	}
	s.dirty = false
	if s.count == 0 {
		s.local.Delete(spoolPageName(s.last))
		s.local.Delete(spoolPiece)
		s.spoolState = spoolState{}
		return
	}
	s.local.Set(spoolPageName(s.last), s.writing)
	var stored []byte
	for _, number := range [...]uint64{s.first, s.last, s.offset, s.count} {
		stored = binary.AppendUvarint(stored, number)
	}
	s.local.Set(spoolPiece, appendFlag(stored, s.tried))
}
