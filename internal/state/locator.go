package state

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/state/memtable"
)

// A hashedKey is a stored key with the hash of its row. A row is the keys that are looked
// for together: all pieces of a key of keyed state, one timer, or all local state.
type hashedKey struct {
	key    []byte
	rowLen int
	hash   uint64 // segments' filters hold it, so it is part of their format
}

func (k hashedKey) row() []byte { return k.key[:k.rowLen] }

func (k hashedKey) wholeHash() uint64 {
	if k.rowLen == len(k.key) {
		return k.hash
	}
	return xxh3.Hash(k.key)
}

// slotSeed keeps anyone from choosing keys that crowd one part of a table.
var slotSeed = rand.Uint64() | 1

// slot returns the key's hash in a table.
func (k hashedKey) slot() uint32 { return uint32(k.hash * slotSeed >> 32) }

func hashRow(key []byte, rowLen int) hashedKey {
	return hashedKey{key: key, rowLen: rowLen, hash: xxh3.Hash(key[:rowLen])}
}

func localKey(piece []byte) hashedKey { return hashRow(piece, 0) }

func timerKey(stored []byte) hashedKey { return hashRow(stored, len(stored)) }

func (id regionID) hashed(stored []byte) hashedKey {
	switch id.kind {
	case kindKeyed:
		return hashRow(stored, keyedRowLen(stored))
	case kindTimer:
		return timerKey(stored)
	}
	return localKey(stored)
}

// hashes is the region's segment.Hash.
func (id regionID) hashes(stored []byte) (row, whole uint64) {
	k := id.hashed(stored)
	return k.hash, k.wholeHash()
}

// A Locator is a key and a piece, spelt and hashed ahead of time, on any
// goroutine. It holds for every space.
type Locator []byte

const locatorHeaderBytes = 8 + 4

// AppendLocator appends the bytes of a Locator.
func AppendLocator(dst, key, piece []byte) []byte {
	start := len(dst)
	dst = appendEscaped(append(dst, make([]byte, locatorHeaderBytes)...), key)
	row := dst[start+locatorHeaderBytes:]
	binary.LittleEndian.PutUint64(dst[start:], xxh3.Hash(row))
	binary.LittleEndian.PutUint32(dst[start+8:], uint32(len(row)))
	return append(dst, piece...)
}

func (l Locator) hashed() hashedKey {
	return hashedKey{key: l[locatorHeaderBytes:], rowLen: int(binary.LittleEndian.Uint32(l[8:])), hash: binary.LittleEndian.Uint64(l)}
}

// GetAt is like [Space.Get].
func (sp *Space) GetAt(l Locator) []byte { return sp.keyed.get(l.hashed()) }

// SetAt is like [Space.Set].
func (sp *Space) SetAt(l Locator, value []byte) {
	sp.register()
	sp.keyed.set(l.hashed(), value)
}

// WarmAhead is how many calls before its use a key should be given to Warm.
const WarmAhead = memtable.WarmAhead

// Warm announces a key that will soon be used, so that the piece of it that was used
// last is then in the processor's cache.
func (sp *Space) Warm(l Locator) {
	k := l.hashed()
	sp.keyed.table.Warm(k.slot())
	sp.keyed.warmStored(k)
}

// WarmKey is Warm for all pieces of a key, if they are few.
func (sp *Space) WarmKey(key []byte) {
	sp.warmed = appendEscaped(sp.warmed[:0], key)
	k := hashRow(sp.warmed, len(sp.warmed))
	sp.keyed.table.WarmAll(k.slot())
	sp.keyed.warmStored(k)
}
