package table

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// seed keys the hash of one generation. Both factors of every product hold a
// random word, so colliding keys cannot be chosen in advance. Unlike the seeds of
// hash/maphash, it can be stored with the slots that it ordered.
type seed [3]uint64

func newSeed() seed { return seed{rand.Uint64(), rand.Uint64(), rand.Uint64()} }

func (s *seed) hash(key []byte) uint64 {
	var hash [1]uint64
	s.hashAll(hash[:], [][]byte{key})
	return hash[0]
}

// hashAll sets hashes[i] to the hash of keys[i].
func (s *seed) hashAll(hashes []uint64, keys [][]byte) {
	hashes = hashes[:len(keys)]
	for i, key := range keys {
		var a, b uint64
		state := s[0]
		size := len(key)
		switch {
		case size == 0:
		case size < 4:
			a = uint64(key[0]) | uint64(key[size/2])<<8 | uint64(key[size-1])<<16
		case size < 8:
			a = uint64(binary.LittleEndian.Uint32(key))
			b = uint64(binary.LittleEndian.Uint32(key[size-4:]))
		case size <= 16:
			a = binary.LittleEndian.Uint64(key)
			b = binary.LittleEndian.Uint64(key[size-8:])
		default:
			for rest := key; len(rest) > 16; rest = rest[16:] {
				state = fold(binary.LittleEndian.Uint64(rest)^s[1], binary.LittleEndian.Uint64(rest[8:])^state)
			}
			a = binary.LittleEndian.Uint64(key[size-16:])
			b = binary.LittleEndian.Uint64(key[size-8:])
		}
		hashes[i] = fold(fold(a^s[1], b^state), s[2]^uint64(size))
	}
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
