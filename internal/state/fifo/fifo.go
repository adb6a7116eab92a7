// Package fifo is a queue of entries in a step's state. A space has at most one.
package fifo

import (
	"encoding/binary"
	"errors"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state"
)

// A queue is in these pieces of the task's own:
//
//	'q'            first page, last page, offset in the first, count, tried
//	'r' number(8)  a page: entries, each as a field
const (
	pagePrefix = 'r'
	pageBytes  = 64 << 10
)

var (
	headPiece = []byte{'q'}

	errDamaged = errors.New("its waiting events are damaged; restore the state from a copy, or start it afresh with --reset")
)

// Queue is a queue on disk, of which only the first page and the last are in memory.
// Its changes are rolled back with the store's, and reach that at the latest in Flush.
type Queue struct {
	queueState
	store *state.Store
	local *state.Local

	undoStack []queueState // as it was before each change since Settle
	undo      func()
	spare     []byte // the memory of a page that is no longer needed
}

// queueState can be copied to be gone back to: the bytes of a page never change.
type queueState struct {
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

// Open returns the queue of a space.
func Open(store *state.Store, space *state.Space) (*Queue, error) {
	s := &Queue{store: store, local: space.Local()}
	s.undo = func() {
		top := len(s.undoStack) - 1
		s.queueState, s.undoStack = s.undoStack[top], s.undoStack[:top]
	}
	stored := s.local.Get(headPiece)
	s.first, stored = wire.CutUvarint(stored)
	s.last, stored = wire.CutUvarint(stored)
	s.offset, stored = wire.CutUvarint(stored)
	s.count, stored = wire.CutUvarint(stored)
	tried, _ := wire.CutUvarint(stored)
	s.tried = tried != 0
	s.writing = s.load(s.last)
	if s.first < s.last {
		s.reading = s.load(s.first)
	}
	if s.count > 0 && s.Front() == nil {
		return nil, errDamaged
	}
	return s, store.Err()
}

func pageName(page uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{pagePrefix}, page)
}

func (s *Queue) load(page uint64) []byte {
	return append(s.takeSpare(), s.local.Get(pageName(page))...)
}

func (s *Queue) takeSpare() (empty []byte) {
	empty, s.spare = s.spare[:0], nil
	return empty
}

// Settle is told that no change so far will be rolled back, and that no entry is in use.
func (s *Queue) Settle() {
	s.undoStack = s.undoStack[:0]
	if s.retired != nil {
		s.spare, s.retired = s.retired, nil
	}
}

// willChange comes before every change.
func (s *Queue) willChange() {
	s.undoStack = append(s.undoStack, s.queueState)
	s.store.OnRollback(s.undo)
	s.dirty = true
}

// Push copies an entry to the back.
func (s *Queue) Push(entry []byte) {
	s.willChange()
	if len(s.writing) >= pageBytes {
		s.local.Set(pageName(s.last), s.writing)
		if s.first == s.last {
			s.reading = s.writing
		}
		s.last++
		s.writing = slices.Grow(s.takeSpare(), pageBytes+pageBytes/8)
	}
	s.writing = wire.AppendField(s.writing, entry)
	s.count++
	s.turnPage()
}

// unread returns the first page from the front on.
func (s *Queue) unread() []byte {
	page := s.reading
	if s.first == s.last {
		page = s.writing
	}
	return page[min(s.offset, uint64(len(page))):]
}

// Len returns the number of entries.
func (s *Queue) Len() int64 { return int64(s.count) }

// Tried reports that Try has been called for the front. If that was emitted, it has failed.
func (s *Queue) Tried() bool { return s.tried }

// Front returns the first entry, or nil.
func (s *Queue) Front() []byte {
	entry, _ := wire.CutField(s.unread())
	return entry
}

// Try notes that the front has been emitted.
func (s *Queue) Try() {
	s.willChange()
	s.tried = true
}

// Pop removes the front.
func (s *Queue) Pop() {
	s.willChange()
	unread := s.unread()
	_, rest := wire.CutField(unread)
	s.offset += uint64(len(unread) - len(rest))
	s.count--
	s.tried = false
	s.turnPage()
}

// turnPage deletes the first page if it has been read and is not the last.
func (s *Queue) turnPage() {
	if s.first == s.last || len(s.unread()) > 0 {
		return
	}
	s.local.Delete(pageName(s.first))
	s.first++
	s.offset = 0
	s.retired, s.reading = s.reading, nil
	if s.first < s.last {
		s.reading = s.load(s.first)
	}
}

// Flush must not be rolled back. An empty queue leaves nothing in the store.
func (s *Queue) Flush() {
	if !s.dirty {
		return
	}
	s.dirty = false
	if s.count == 0 {
		s.local.Delete(pageName(s.last))
		s.local.Delete(headPiece)
		s.queueState = queueState{}
		return
	}
	s.local.Set(pageName(s.last), s.writing)
	var stored []byte
	var tried uint64
	if s.tried {
		tried = 1
	}
	for _, number := range [...]uint64{s.first, s.last, s.offset, s.count, tried} {
		stored = binary.AppendUvarint(stored, number)
	}
	s.local.Set(headPiece, stored)
}
