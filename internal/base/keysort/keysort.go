// Package keysort sorts many byte strings that lie scattered in memory. A sort by
// comparison would miss the cache at each one; this reads a key eight bytes at a
// time, and sorts those by radix.
package keysort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

const (
	wordBytes = 8
	// minRadixItems is where a radix sort repays its counting.
	minRadixItems = 128
	// maxDepth bounds the recursion on keys that agree for long.
	maxDepth = 128
)

type item struct {
	word uint64
	id   uint32
}

// Word returns a key's first eight bytes, padded with zeros. Keys whose words differ are in their order.
func Word(key []byte) uint64 {
	if len(key) >= wordBytes {
		return binary.BigEndian.Uint64(key)
	}
	var word [wordBytes]byte
	copy(word[:], key)
	return binary.BigEndian.Uint64(word[:])
}

// Sort orders ids by the bytes of their keys.
func Sort[ID ~uint32](ids []ID, key func(ID) []byte) {
	if len(ids) < minRadixItems {
		slices.SortFunc(ids, func(a, b ID) int { return bytes.Compare(key(a), key(b)) })
		return
	}
	items := make([]item, 2*len(ids))
	for i, id := range ids {
		items[i].id = uint32(id)
	}
	sortFrom(items[:len(ids)], items[len(ids):], 0, func(id uint32) []byte { return key(ID(id)) })
	for i := range ids {
		ids[i] = ID(items[i].id)
	}
}

// sortFrom sorts items whose keys, padded with zeros, agree before depth.
func sortFrom(items, spare []item, depth int, key func(uint32) []byte) {
	if depth >= maxDepth || !loadWords(items, depth, key) {
		slices.SortFunc(items, func(a, b item) int { return bytes.Compare(key(a.id), key(b.id)) })
		return
	}
	sortWords(items, spare)
	for len(items) > 0 {
		tied := 1
		for tied < len(items) && items[tied].word == items[0].word {
			tied++
		}
		if tied > 1 {
			sortFrom(items[:tied], spare, depth+wordBytes, key)
		}
		items = items[tied:]
	}
}

// loadWords reports whether any key reaches past depth.
func loadWords(items []item, depth int, key func(uint32) []byte) (reaches bool) {
	for i := range items {
		items[i].word = 0
		if whole := key(items[i].id); len(whole) > depth {
			items[i].word = Word(whole[depth:])
			reaches = true
		}
	}
	return reaches
}

func sortWords(items, spare []item) {
	if len(items) < minRadixItems {
		slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.word, b.word) })
		return
	}
	var differing uint64
	for _, it := range items {
		differing |= it.word ^ items[0].word
	}
	from := items
	to := spare[:len(items)]
	for shift := 0; shift < 64; shift += 8 {
		if uint8(differing>>shift) == 0 {
			continue
		}
		var places [256]int
		for _, it := range from {
			places[uint8(it.word>>shift)]++
		}
		next := 0
		for digit, count := range places {
			places[digit], next = next, next+count
		}
		for _, it := range from {
			place := &places[uint8(it.word>>shift)]
			to[*place] = it
			*place++
		}
		from, to = to, from
	}
	copy(items, from)
}
