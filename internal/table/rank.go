package table

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// RankBits is the size of a rank: a number that puts the keys of a match by network, prefix or
// range roughly in order, so that those which a Span holds lie close together. Ranks are stored.
const RankBits = 2 + valueBits

const (
	valueBits = 40
	maxValue  = 1<<valueBits - 1
)

// Rank returns that of a query's key. A key that fits several domains is ranked in the first.
func Rank(match Match, key []byte) uint64 {
	domain := numbers
	switch match {
	case CIDR:
		domain = addresses
	case Prefix:
		domain = texts
	}
	for !fitsDomain(key, domain) {
		domain++
	}
	var room [64]byte
	return appendBound(room[:0], key, domain).rank(0)
}

// Ranks yields the first and last of some ranges of ranks, in which are all keys that the span holds.
func (s Span) Ranks(match Match) iter.Seq2[uint64, uint64] {
	return func(yield func(first, last uint64) bool) {
		if yield(bound(s.From).rank(0), bound(s.To).rank(0xFF)) && match == Range && s.Domain == texts {
			yield(0, texts<<valueBits-1) // numbers and addresses are texts too
		}
	}
}

// rank takes a short value to go on with a byte.
func (b bound) rank(pad byte) uint64 {
	first := uint64(b[0]) << valueBits
	switch b[1] {
	case openBelow:
		return first
	case openAbove:
		return first | maxValue
	}
	var value [16]byte
	for i := copy(value[:], b[valueAt:]); i < len(value); i++ {
		value[i] = pad
	}
	high := binary.BigEndian.Uint64(value[:])
	if b[0] != addresses {
		return first | high>>(64-valueBits)
	}
	// All IPv4 addresses start alike, so they get a stretch of their own.
	const ipv4Bytes, ipv4Ranks = 4, 1 << 32
	mapped := [len(value) - ipv4Bytes]byte{10: 0xFF, 11: 0xFF}
	switch bytes.Compare(value[:len(mapped)], mapped[:]) {
	case -1:
		return first
	case 0:
		return first | uint64(binary.BigEndian.Uint32(value[len(mapped):]))
	}
	return first | (ipv4Ranks + high>>(64-valueBits+1))
}
