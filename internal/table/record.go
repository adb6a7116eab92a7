package table

import (
	"encoding/binary"
	"hash/crc32"

	"example.com/garnish/internal/data/event"
)

// A record is stored as
//
//	flags, key size (varint), body size (varint), key, body,
//	[previous] [link] [time, older, jump, depth] [origin, [until]] [CRC-32C]
//
// with the parts in brackets present as the flags say; only a version has until.
// Links are offsets into the same log and always point back; 0 is no record.
type flags uint8

const (
	isDeleted  flags = 1 << iota
	isPosting        // an index's entry: the key is the index's, the body a row's key
	isUnsorted       // at or after a version that came out of order, until the commit
	hasVersion
	hasPrevious
	hasLink
	hasChecksum
	hasExtension // origin and until
)

const (
	offsetBytes   = 5
	versionBytes  = 8 + 2*offsetBytes + 4
	originBytes   = 8
	untilBytes    = 8
	checksumBytes = 4
	maxHeadBytes  = 1 + 2*binary.MaxVarintLen32
	maxRowBytes   = 1 << 30
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// record is a decoded record. The zero value is none.
type record struct {
	offset int64
	size   int
	flags  flags
	depth  uint32 // how many versions its key has up to this one
	key    []byte
	body   []byte

	previous int64 // the record that this one displaced from its slot

	// In a row, link makes it an alias: the body is that of the linked record.
	// In a posting, it leads to the earlier posting with the least row key.
	link int64

	time  event.Time
	older int64 // the version before
	jump  int64 // a version further back; if unsorted, the latest version, or 0 for itself

	origin Origin
	until  event.Time // when a live version ends, or 0; see also withdrawOne
}

func (r *record) exists() bool      { return r.offset != 0 }
func (r *record) is(f flags) bool   { return r.flags&f != 0 }
func (r *record) live() bool        { return r.exists() && !r.is(isDeleted) }
func (r *record) isFirstRow() bool  { return !r.is(isPosting) && r.previous == 0 }
func (r *record) isStoredRow() bool { return !r.is(isPosting) && r.link == 0 }

// endedBy reports whether a live version is over at a time.
func (r *record) endedBy(at event.Time) bool {
	return r.until != 0 && r.until != event.MaxTime && r.until <= at
}

// measure settles the record's flags and size.
func (r *record) measure() {
	if r.previous != 0 {
		r.flags |= hasPrevious
	}
	if r.link != 0 {
		r.flags |= hasLink
	}
	if r.origin != 0 || r.until != 0 {
		r.flags |= hasExtension
	}
	r.size = 1 + varintBytes(len(r.key)) + varintBytes(len(r.body)) + len(r.key) + len(r.body) + r.flags.trailerBytes()
}

func varintBytes(n int) int {
	size := 1
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

func (f flags) trailerBytes() int {
	size := 0
	if f&hasPrevious != 0 {
		size += offsetBytes
	}
	if f&hasLink != 0 {
		size += offsetBytes
	}
	if f&hasVersion != 0 {
		size += versionBytes
	}
	if f&hasExtension != 0 {
		size += originBytes
		if f&hasVersion != 0 {
			size += untilBytes
		}
	}
	if f&hasChecksum != 0 {
		size += checksumBytes
	}
	return size
}

// appendTo appends a record that has been measured.
func (r *record) appendTo(dst []byte) []byte {
	start := len(dst)
	dst = binary.AppendUvarint(append(dst, byte(r.flags)), uint64(len(r.key)))
	dst = binary.AppendUvarint(dst, uint64(len(r.body)))
	dst = append(append(dst, r.key...), r.body...)
	if r.is(hasPrevious) {
		dst = appendOffset(dst, r.previous)
	}
	if r.is(hasLink) {
		dst = appendOffset(dst, r.link)
	}
	if r.is(hasVersion) {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(r.time))
		dst = appendOffset(appendOffset(dst, r.older), r.jump)
		dst = binary.LittleEndian.AppendUint32(dst, r.depth)
	}
	if r.is(hasExtension) {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(r.origin))
		if r.is(hasVersion) {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(r.until))
		}
	}
	if r.is(hasChecksum) {
		dst = binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
	}
	return dst
}

func appendOffset(dst []byte, offset int64) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(offset)), byte(offset>>32))
}

func cutOffset(data []byte) (offset int64, rest []byte) {
	return int64(binary.LittleEndian.Uint32(data)) | int64(data[4])<<32, data[offsetBytes:]
}

// decode reads the record that data starts with and reports whether it is whole
// and sound. If data is merely too short, r.size says how much it would take.
func (r *record) decode(data []byte, offset int64) bool {
	*r = record{time: event.MinTime, size: maxHeadBytes}
	if len(data) == 0 {
		return false
	}
	keySize, n := binary.Uvarint(data[1:])
	if n <= 0 || keySize > maxRowBytes {
		return false
	}
	bodySize, m := binary.Uvarint(data[1+n:])
	if m <= 0 || bodySize > maxRowBytes-keySize {
		return false
	}
	r.flags = flags(data[0])
	keyAt := 1 + n + m
	bodyAt := keyAt + int(keySize)
	end := bodyAt + int(bodySize)
	r.size = end + r.flags.trailerBytes()
	if r.size > len(data) {
		return false
	}
	r.offset, r.key, r.body = offset, data[keyAt:bodyAt:bodyAt], data[bodyAt:end:end]
	rest := data[end:]
	if r.is(hasPrevious) {
		r.previous, rest = cutOffset(rest)
	}
	if r.is(hasLink) {
		r.link, rest = cutOffset(rest)
	}
	if r.is(hasVersion) {
		r.time = event.Time(binary.LittleEndian.Uint64(rest))
		r.older, rest = cutOffset(rest[8:])
		r.jump, rest = cutOffset(rest)
		r.depth = binary.LittleEndian.Uint32(rest)
		rest = rest[4:]
	}
	if r.is(hasExtension) {
		r.origin = Origin(binary.LittleEndian.Uint64(rest))
		if r.is(hasVersion) {
			r.until = event.Time(binary.LittleEndian.Uint64(rest[originBytes:]))
		}
	}
	return max(r.previous, r.link, r.older, r.jump) < offset
}

// checksumMatches reports whether an encoded record ends with its own checksum.
func checksumMatches(encoded []byte) bool {
	end := len(encoded) - checksumBytes
	return end > 0 && crc32.Checksum(encoded[:end], castagnoli) == binary.LittleEndian.Uint32(encoded[end:])
}
