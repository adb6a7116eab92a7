package automaton

import "math/bits"

// filter is a Bloom filter of hashes. All the bits of one are in the same word.
type filter []uint64

// newFilter returns one that admits about one in a hundred of all other hashes.
func newFilter(hashes []uint64) filter {
	const hashesPerWord = 4
	f := make(filter, len(hashes)/hashesPerWord+1)
	for _, hash := range hashes {
		word, mask := f.place(hash)
		f[word] |= mask
	}
	return f
}

func (f filter) place(hash uint64) (word, mask uint64) {
	word, _ = bits.Mul64(hash, uint64(len(f)))
	return word, 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

func (f filter) admits(hash uint64) bool {
	word, mask := f.place(hash)
	return f[word]&mask == mask
}

// pairOf returns the hash of two symbols in a row, given the edge of each from the root.
func pairOf(first, second uint64) uint64 { return bits.RotateLeft64(first, 23) + second }
