package state

import "encoding/binary"

// A Locator is a key and a piece, spelt and hashed ahead of time, on any
// goroutine. It holds for every space, but only within this process.
type Locator []byte

const hashBytes = 4

// AppendLocator appends the bytes of a Locator.
func AppendLocator(dst, key, piece []byte) []byte {
	start := len(dst)
	dst = appendKeyed(append(dst, make([]byte, hashBytes)...), key, piece)
	binary.LittleEndian.PutUint32(dst[start:], hashOf(dst[start+hashBytes:]))
	return dst
}

// rest is what follows the stem in the stored key.
func (l Locator) rest() []byte { return l[hashBytes:] }

func (sp *Space) hash(l Locator) uint32 {
	return (*stem)(sp.keyed.prefix).mix(binary.LittleEndian.Uint32(l))
}

// cached finds nothing once the store has failed.
func (sp *Space) cached(l Locator) entryID {
	if sp.store.err != nil {
		return noEntry
	}
	return sp.store.cache.findHashed((*stem)(sp.keyed.prefix), l.rest(), sp.hash(l))
}

// GetAt is like [Space.Get].
func (sp *Space) GetAt(l Locator) []byte {
	if id := sp.cached(l); id != noEntry {
		return sp.store.cache.use(id)
	}
	return sp.keyed.get(sp.keyed.key(l.rest()))
}

// SetAt is like [Space.Set].
func (sp *Space) SetAt(l Locator, value []byte) {
	sp.register()
	if id := sp.cached(l); id != noEntry {
		sp.keyed.change(id, present, value)
	} else {
		sp.keyed.put(sp.keyed.key(l.rest()), present, value)
	}
}
