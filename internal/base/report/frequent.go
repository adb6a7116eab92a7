package report

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
)

const (
	maxKeys     = 4096
	maxKeyBytes = 256
)

// Frequent finds the commonest keys of a stream in bounded memory, by the method
// of Misra and Gries: when it is full, a new key takes one from every count. It
// reuses the memory of the keys that it drops, so a long run makes no garbage.
// The zero value is ready for use.
type Frequent struct {
	entries []frequency
	index   []uint16 // an open-addressing table of places in entries, plus one
	seed    maphash.Seed
}

type frequency struct {
	key    []byte
	hash   uint64
	seen   int64 // since the key was last taken in
	credit int64
}

// Add counts one occurrence. Very long keys are not counted.
func (f *Frequent) Add(key []byte) {
	if len(key) > maxKeyBytes {
		return
	}
	if f.index == nil {
		f.entries = make([]frequency, 0, maxKeys)
		f.index = make([]uint16, 4*maxKeys)
		f.seed = maphash.MakeSeed()
	}
	hash := maphash.Bytes(f.seed, key)
	slot, count := f.slot(key, hash), len(f.entries)
	switch {
	case *slot != 0:
		f.entries[*slot-1].seen++
		f.entries[*slot-1].credit++
	case count < maxKeys:
		f.entries = f.entries[:count+1]
		*slot = uint16(count + 1)
		f.entries[count] = frequency{key: append(f.entries[count].key[:0], key...), hash: hash, seen: 1, credit: 1}
	default:
		f.decay()
	}
}

// slot returns the key's place in the index, or the empty one that it would take.
func (f *Frequent) slot(key []byte, hash uint64) *uint16 {
	for probe := hash; ; probe++ {
		slot := &f.index[probe%(4*maxKeys)]
		if *slot == 0 || f.entries[*slot-1].hash == hash && bytes.Equal(f.entries[*slot-1].key, key) {
			return slot
		}
	}
}

func (f *Frequent) decay() {
	clear(f.index)
	kept := 0
	for i := range f.entries {
		f.entries[i].credit--
		if f.entries[i].credit > 0 {
			f.entries[kept], f.entries[i] = f.entries[i], f.entries[kept]
			*f.slot(f.entries[kept].key, f.entries[kept].hash) = uint16(kept + 1)
			kept++
		}
	}
	f.entries = f.entries[:kept]
}

// Top returns the n commonest keys, the commonest first. Events wait while a
// dashboard asks for them, so it makes one pass and copies only those keys.
func (f *Frequent) Top(n int) []KeyCount {
	leaders := make([]*frequency, 0, n+1)
	for i := range f.entries {
		entry := &f.entries[i]
		if len(leaders) == n && (n == 0 || byRank(leaders[n-1], entry) < 0) {
			continue
		}
		place, _ := slices.BinarySearchFunc(leaders, entry, byRank)
		leaders = slices.Insert(leaders, place, entry)
		leaders = leaders[:min(n, len(leaders))]
	}
	top := make([]KeyCount, len(leaders))
	for i, entry := range leaders {
		top[i] = KeyCount{Key: string(entry.key), Count: entry.seen}
	}
	return top
}

func byRank(a, b *frequency) int {
	if a.seen != b.seen {
		return cmp.Compare(b.seen, a.seen)
	}
	return bytes.Compare(a.key, b.key)
}
