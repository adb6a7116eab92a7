package state

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// Format 1. In a commit log or a changelog, a key starts with its region: space(4),
// kind(1) and, for a timer, queue(1). A region's table and segments have only the
// rest, the stored key. Numbers are big-endian.
//
//	'k'  group(2) key piece   keyed state
//	'l'  piece                state of the task
//	't'  time(8) key tag      a timer; the value is its payload
//
// Space 0 is the store's own:
//
//	'm'  name                 a Meta value
//	'n'  space(4)             the value is the name of that space
//	'd'  space(4)             in a log only: that space was dropped
//
// In a key, 00 is written 00 FF and the end 00 01, which keeps byte order and
// makes no key a prefix of another. A time has its sign bit flipped.
const (
	kindKeyed = 'k'
	kindLocal = 'l'
	kindTimer = 't'
	kindMeta  = 'm'
	kindName  = 'n'
	kindDrop  = 'd'

	spaceBytes = 4
	groupBytes = 2
	timeBytes  = 8
)

type regionID struct {
	space spaceID
	kind  byte
	queue byte // of timers
}

func (id regionID) appendTo(dst []byte) []byte {
	dst = append(id.space.appendTo(dst), id.kind)
	if id.kind == kindTimer {
		return append(dst, id.queue)
	}
	return dst
}

var dropPrefix = regionID{space: ownSpace, kind: kindDrop}.appendTo(nil)

// KeyGroups is the number of key groups, the units in which state is rescaled.
const KeyGroups = 1024

// KeyGroup returns the group of a key. It is part of the stored format.
func KeyGroup(key []byte) int {
	return int(xxhash.Sum64(key) % KeyGroups)
}

// A spaceID stands for a space's name in stored keys.
type spaceID uint32

const ownSpace spaceID = 0

func spaceIDOf(name string) spaceID {
	return spaceID(xxhash.Sum64String(name)%math.MaxUint32 + 1)
}

func (id spaceID) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(id))
}

func readSpaceID(b []byte) spaceID { return spaceID(binary.BigEndian.Uint32(b)) }

func appendEscaped(dst, key []byte) []byte {
	for {
		zero := bytes.IndexByte(key, 0)
		if zero < 0 {
			return append(append(dst, key...), 0, 1)
		}
		dst = append(append(dst, key[:zero]...), 0, 0xFF)
		key = key[zero+1:]
	}
}

// cutEscaped appends the key at the start of b to dst, and returns what
// follows it.
func cutEscaped(dst, b []byte) (key, rest []byte, ok bool) {
	for {
		zero := bytes.IndexByte(b, 0)
		if zero < 0 || zero+1 == len(b) {
			return nil, nil, false
		}
		dst = append(dst, b[:zero]...)
		switch b[zero+1] {
		case 1:
			return dst, b[zero+2:], true
		case 0xFF:
			dst = append(dst, 0)
			b = b[zero+2:]
		default:
			return nil, nil, false
		}
	}
}

// appendRow appends what all stored keys of a key's pieces start with.
func appendRow(dst, key []byte) []byte {
	return appendEscaped(binary.BigEndian.AppendUint16(dst, uint16(KeyGroup(key))), key)
}

// appendRowLimit appends what is above all keys of a row, and below those of the next.
func appendRowLimit(dst, row []byte) []byte { return append(append(dst, row[:len(row)-1]...), 2) }

// keyedRowLen returns the length of the row of a stored key of keyed state.
func keyedRowLen(stored []byte) int {
	for at := groupBytes; at < len(stored); at += 2 {
		zero := bytes.IndexByte(stored[at:], 0)
		if zero < 0 {
			break
		}
		at += zero
		if at+1 < len(stored) && stored[at+1] == 1 {
			return at + 2
		}
	}
	return len(stored)
}

// cutKeyed takes a stored key of keyed state apart, appending the key to dst.
func cutKeyed(dst, b []byte) (key, piece []byte, ok bool) {
	if len(b) < groupBytes {
		return nil, nil, false
	}
	key, piece, ok = cutEscaped(dst, b[groupBytes:])
	return key, piece, ok && int(binary.BigEndian.Uint16(b)) == KeyGroup(key)
}

func appendTimer(dst []byte, at event.Time, key, tag []byte) []byte {
	dst = wire.AppendOrdered(dst, at)
	return append(appendEscaped(dst, key), tag...)
}

// cutTimer undoes appendTimer, appending the key to dst.
func cutTimer(dst, b []byte) (at event.Time, key, tag []byte, ok bool) {
	if len(b) < timeBytes {
		return 0, nil, nil, false
	}
	key, tag, ok = cutEscaped(dst, b[timeBytes:])
	return wire.ReadOrdered[event.Time](b), key, tag, ok
}

// An address is a key of a log taken apart.
type address struct {
	regionID
	rest []byte
}

// cutAddress checks only the region.
func cutAddress(key []byte) (a address, ok bool) {
	if len(key) <= spaceBytes {
		return a, false
	}
	a.space = readSpaceID(key)
	a.kind = key[spaceBytes]
	a.rest = key[spaceBytes+1:]
	switch {
	case a.space == ownSpace:
		namesSpace := len(a.rest) == spaceBytes && readSpaceID(a.rest) != ownSpace
		return a, a.kind == kindMeta || (a.kind == kindName || a.kind == kindDrop) && namesSpace
	case a.kind == kindTimer && len(a.rest) > 0:
		a.queue, a.rest = a.rest[0], a.rest[1:]
		return a, true
	}
	return a, a.kind == kindLocal || a.kind == kindKeyed
}

// parseAddress checks all of a key that has come from outside.
func parseAddress(key []byte) (a address, ok bool) {
	a, ok = cutAddress(key)
	var buffer [128]byte
	switch {
	case !ok:
	case a.kind == kindKeyed:
		_, _, ok = cutKeyed(buffer[:0], a.rest)
	case a.kind == kindTimer:
		_, _, _, ok = cutTimer(buffer[:0], a.rest)
	}
	return a, ok
}
