package join

import (
	"encoding/binary"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/waitqueue"
)

// A line's name starts with its kind.
const (
	keyLine   = 'k' // the events that max_per_key counts together
	orderLine = 'o' // the waiting events with one keep_order value
	delayLine = 'd' // the delayed events with one keep_order value
)

// lines are lists of positions in keyed state, from which any member can leave
// in constant time. A line's name is its key. Its pieces are its ends and count,
// and under each member's position its two neighbours; all numbers are 8 bytes.
// An empty line stores nothing.
type lines struct {
	space *state.Space
	piece [8]byte
	value [24]byte
}

var endsPiece, duePiece = []byte("ends"), []byte("due")

type ends struct {
	first, last waitqueue.Position
	count       uint64
}

// link has a meaningless neighbour on the outer side of an end.
type link struct{ previous, next waitqueue.Position }

func (l *lines) get(name, piece []byte) (a, b, c uint64) {
	clear(l.value[copy(l.value[:], l.space.Get(name, piece)):])
	return binary.LittleEndian.Uint64(l.value[:]), binary.LittleEndian.Uint64(l.value[8:]), binary.LittleEndian.Uint64(l.value[16:])
}

func (l *lines) set(name, piece []byte, numbers ...uint64) {
	value := l.value[:0]
	for _, number := range numbers {
		value = binary.LittleEndian.AppendUint64(value, number)
	}
	l.space.Set(name, piece, value)
}

func (l *lines) pieceOf(p waitqueue.Position) []byte {
	return binary.BigEndian.AppendUint64(l.piece[:0], uint64(p))
}

func (l *lines) ends(name []byte) ends {
	first, last, count := l.get(name, endsPiece)
	return ends{waitqueue.Position(first), waitqueue.Position(last), count}
}

func (l *lines) setEnds(name []byte, e ends) {
	if e.count == 0 {
		l.space.Delete(name, endsPiece)
	} else {
		l.set(name, endsPiece, uint64(e.first), uint64(e.last), e.count)
	}
}

func (l *lines) link(name []byte, p waitqueue.Position) link {
	previous, next, _ := l.get(name, l.pieceOf(p))
	return link{waitqueue.Position(previous), waitqueue.Position(next)}
}

func (l *lines) setLink(name []byte, p waitqueue.Position, k link) {
	l.set(name, l.pieceOf(p), uint64(k.previous), uint64(k.next))
}

func (l *lines) has(name []byte, p waitqueue.Position) bool {
	return l.space.Get(name, l.pieceOf(p)) != nil
}

// push adds p at the end, and returns the line as it then is.
func (l *lines) push(name []byte, p waitqueue.Position) ends {
	line := l.ends(name)
	if line.count == 0 {
		line.first = p
	} else {
		l.setLink(name, line.last, link{l.link(name, line.last).previous, p})
	}
	l.setLink(name, p, link{previous: line.last})
	line.last, line.count = p, line.count+1
	l.setEnds(name, line)
	return line
}

// remove takes a member out, and returns the line as it then is.
func (l *lines) remove(name []byte, p waitqueue.Position) ends {
	line := l.ends(name)
	own := l.link(name, p)
	switch p {
	case line.first:
		line.first = own.next
	case line.last:
		line.last = own.previous
	default:
		l.setLink(name, own.previous, link{l.link(name, own.previous).previous, own.next})
		l.setLink(name, own.next, link{own.previous, l.link(name, own.next).next})
	}
	l.space.Delete(name, l.pieceOf(p))
	line.count = max(line.count, 1) - 1 // a store that has failed finds nothing
	l.setEnds(name, line)
	return line
}

// due returns the time that setDue gave a line, or NoTime.
func (l *lines) due(name []byte) event.Time {
	if l.space.Get(name, duePiece) == nil {
		return event.NoTime
	}
	due, _, _ := l.get(name, duePiece)
	return event.Time(due)
}

func (l *lines) setDue(name []byte, due event.Time) {
	if due == event.NoTime {
		l.space.Delete(name, duePiece)
	} else {
		l.set(name, duePiece, uint64(due))
	}
}
