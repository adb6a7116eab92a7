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
//	'k'  key piece         keyed state; a changelog has the key's group(2) before that
//	'l'  piece             state of the task
//	't'  time(8) key tag   a timer; the value is its payload
//
// Space 0 is the store's own:
//
//	'm'  name              a Meta value
//	'n'  space(4)          the value is the name of that space
//	'd'  space(4)          in a log only: that space was dropped
//
// So keyed state is stored in the order in which the timers of one time fire, and
// closing many windows reads it in sequence.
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

// appendRowLimit appends what is above all keys of a row, and below those of the next.
func appendRowLimit(dst, row []byte) []byte { return append(append(dst, row[:len(row)-1]...), 2) }

// keyedRowLen returns the length of the row of a stored key of keyed state.
func keyedRowLen(stored []byte) int {
	for at := 0; at < len(stored); at += 2 {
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

// groupOf returns the group of a stored key of keyed state.
func groupOf(stored []byte) (group uint16, ok bool) {
	var buffer [128]byte
	key, _, ok := cutEscaped(buffer[:0], stored)
	return uint16(KeyGroup(key)), ok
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

// cutAddress takes a key of a commit log, and checks only its region.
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

// appendChangelogKey appends the key that a changelog has for an address.
func (a address) appendChangelogKey(dst []byte) []byte {
	dst = a.appendTo(dst)
	if a.kind == kindKeyed {
		group, _ := groupOf(a.rest)
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return append(dst, a.rest...)
}

// parseAddress undoes appendChangelogKey, and checks all of the key.
func parseAddress(key []byte) (a address, ok bool) {
	a, ok = cutAddress(key)
	switch {
	case !ok || a.kind == kindKeyed && len(a.rest) < groupBytes:
		return a, false
	case a.kind == kindKeyed:
		given := binary.BigEndian.Uint16(a.rest)
		a.rest = a.rest[groupBytes:]
		group, ok := groupOf(a.rest)
		return a, ok && group == given
	case a.kind == kindTimer:
		var buffer [128]byte
		_, _, _, ok = cutTimer(buffer[:0], a.rest)
	}
	return a, ok
}
