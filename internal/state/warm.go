package state

import "runtime"

const (
	// WarmKeys is how many keys Warm takes.
	WarmKeys = 32
	// warmBytes is as much of an entry as is worth fetching ahead.
	warmBytes = 512
	lineBytes = 64
)

// Warm brings one piece of each of some keys into the processor's cache, if the
// store has it in memory. It goes in passes, so that the misses overlap.
func (sp *Space) Warm(keys [][]byte, piece []byte) {
	c := &sp.store.cache
	var hashes [WarmKeys]uint32
	var values [WarmKeys][]byte
	var sum uint64
	keys, mask := keys[:min(len(keys), WarmKeys)], uint32(len(c.slots)-1)
	for i, key := range keys {
		hashes[i] = c.hash(sp.storedKey(key, piece))
	}
	for _, hash := range hashes[:len(keys)] {
		sum += c.slots[hash&mask]
	}
	for i, hash := range hashes[:len(keys)] {
		at := hash & mask
		for c.slots[at] != 0 && uint32(c.slots[at]>>32) != hash {
			at = (at + 1) & mask
		}
		values[i] = c.at(entryID(c.slots[at])).data
	}
	for _, value := range values[:len(keys)] {
		for at := 0; at < min(len(value), warmBytes); at += lineBytes {
			sum += uint64(value[at])
		}
	}
	runtime.KeepAlive(sum)
}
