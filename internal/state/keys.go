package state

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// Format 1. Every stored key starts with task(4) space(4) kind(1), and goes on
// by its kind. Numbers are big-endian.
//
//	'k' group(2) key piece         keyed state
//	'l' piece                      state of the task
//	't' queue(1) time(8) key tag   a timer; the value is its payload
//
// Space 0 is the store's own:
//
//	'm' name                       a Meta value
//	'n' space(4)                   the value is the name of that space
//	'd' space(4)                   in a changelog only: that space was dropped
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

	taskBytes  = 4
	spaceBytes = 4
	stemBytes  = taskBytes + spaceBytes + 1
	groupBytes = 2
	timeBytes  = 8
)

// A stem is the start of a stored key: its task, space and kind.
type stem [stemBytes]byte

// mix makes the hash of a key from that of its rest. A space's ID is itself a hash.
func (s *stem) mix(hash uint32) uint32 { return hash ^ uint32(readSpaceID(s[taskBytes:])) }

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

func appendKeyed(dst, key, piece []byte) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(KeyGroup(key)))
	return append(appendEscaped(dst, key), piece...)
}

// cutKeyed undoes appendKeyed, appending the key to dst.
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

// An address is a changelog key taken apart.
type address struct {
	regionID
	rest []byte
}

func parseAddress(key []byte) (a address, ok bool) {
	if len(key) <= spaceBytes {
		return a, false
	}
	a.space = readSpaceID(key)
	a.kind = key[spaceBytes]
	a.rest = key[spaceBytes+1:]
	if a.space == ownSpace {
		namesSpace := len(a.rest) == spaceBytes && readSpaceID(a.rest) != ownSpace
		return a, a.kind == kindMeta || (a.kind == kindName || a.kind == kindDrop) && namesSpace
	}
	var buffer [128]byte
	switch {
	case a.kind == kindLocal:
		ok = true
	case a.kind == kindKeyed:
		_, _, ok = cutKeyed(buffer[:0], a.rest)
	case a.kind == kindTimer && len(a.rest) > 0:
		a.queue, a.rest = a.rest[0], a.rest[1:]
		_, _, _, ok = cutTimer(buffer[:0], a.rest)
	}
	return a, ok
}

// appendLimit appends the least key above all that start with prefix. Every
// prefix starts with a task, whose first byte is below 0x80, so there is one.
func appendLimit(dst, prefix []byte) []byte {
	for prefix[len(prefix)-1] == 0xFF {
		prefix = prefix[:len(prefix)-1]
	}
	dst = append(dst, prefix...)
	dst[len(dst)-1]++
	return dst
}
