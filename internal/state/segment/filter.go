package segment

import (
	"encoding/binary"
	"math/bits"

	"example.com/garnish/internal/base/prefetch"
)

// A filter lets through about one absent hash in a hundred.
const filterBitsPerHash = 12

// A filter is a Bloom filter that keeps all the bits of a hash in one word, so that a test reads memory once.
type filter []byte

func filterBytes(hashes int) int { return 8 * (hashes*filterBitsPerHash/64 + 1) }

func (f filter) locate(hash uint64) (word []byte, mask uint64) {
	index, _ := bits.Mul64(hash, uint64(len(f)/8))
	return f[8*index:], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

// addAll does nothing to an empty filter. Its loop is short, so that its cache misses overlap.
func (f filter) addAll(hashes []uint64) {
	if len(f) == 0 {
		return
	}
	for _, hash := range hashes {
		word, mask := f.locate(hash)
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
	}
}

func (f filter) mayHave(hash uint64) bool {
	word, mask := f.locate(hash)
	return binary.LittleEndian.Uint64(word)&mask == mask
}

func (f filter) warm(hash uint64) {
	word, _ := f.locate(hash)
	prefetch.Slice(word[:1])
}

// foldWords is what the length of a filter is a multiple of, if it is to be folded.
const foldWords = 64

// foldTo halves a filter for as long as that leaves room for so many hashes.
func (f filter) foldTo(hashes int) filter {
	for len(f)%16 == 0 && len(f)/2 >= filterBytes(hashes) {
		for at := 0; at < len(f); at += 16 {
			binary.LittleEndian.PutUint64(f[at/2:], binary.LittleEndian.Uint64(f[at:])|binary.LittleEndian.Uint64(f[at+8:]))
		}
		f = f[:len(f)/2]
	}
	return f
}
