package segment

import (
	"encoding/binary"
	"hash/crc32"
)

// Format 1. Fixed numbers are little-endian, and others are uvarints.
//
//	file       part..., a filter of all rows and its CRC(4) or nothing, directory,
//	           the directory's length(8), version(1)
//	part       block..., summary
//	block      record..., where each starts(2)..., their count(2), CRC(4)
//	record     the key's length, the value's plus one or 0 for a tombstone, key, value
//	summary    filter, separators, for each block where it(4) and its separator(4) end,
//	           the filter's length(4), the blocks' count(4), CRC(4)
//	directory  records, tombstones, the length of the filter of all rows, the last key,
//	           and for each part its separator and the lengths of its blocks and of its summary; CRC(4)
//
// A separator is above every key before its block, and not above any key in it. That
// of the first block is its first key.
const (
	formatVersion = 1
	footerBytes   = 9
	checksumBytes = 4

	// A lookup reads one block, so they are small.
	blockBytes = 2 << 10
	// A lookup may have to read its part's summary too, so parts are not large either.
	partBlocks = 64
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendChecksum appends that of data from start on.
func appendChecksum(data []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data[start:], castagnoli))
}

func cutChecksum(stored []byte) (data []byte, ok bool) {
	end := len(stored) - checksumBytes
	if end < 0 {
		return nil, false
	}
	return stored[:end], crc32.Checksum(stored[:end], castagnoli) == binary.LittleEndian.Uint32(stored[end:])
}

// A summary is the filter and the index of one part.
type summary struct {
	filter     filter // also the start of the buffer that all three share
	separators []byte
	ends       []byte
}

func parseSummary(data []byte) summary {
	trailer := len(data) - 8
	filterEnd := binary.LittleEndian.Uint32(data[trailer:])
	endsStart := trailer - 8*int(binary.LittleEndian.Uint32(data[trailer+4:]))
	return summary{filter: data[:filterEnd], separators: data[filterEnd:endsStart], ends: data[endsStart:trailer]}
}

func (s *summary) blocks() int { return len(s.ends) / 8 }

// span returns where a block lies in its part, with field 0, or its separator among the others, with 4.
func (s *summary) span(block, field int) (from, to uint32) {
	if block > 0 {
		from = binary.LittleEndian.Uint32(s.ends[8*(block-1)+field:])
	}
	return from, binary.LittleEndian.Uint32(s.ends[8*block+field:])
}

func (s *summary) extent(block int) (from, to uint32) { return s.span(block, 0) }

func (s *summary) separator(block int) []byte {
	from, to := s.span(block, 4)
	return s.separators[from:to]
}

// A block is some records in order.
type block struct{ records, starts []byte }

func parseBlock(data []byte) block {
	trailer := len(data) - 2
	recordsEnd := trailer - 2*int(binary.LittleEndian.Uint16(data[trailer:]))
	return block{records: data[:recordsEnd], starts: data[recordsEnd:trailer]}
}

func (b *block) count() int { return len(b.starts) / 2 }

// record returns a nil value for a tombstone.
func (b *block) record(i int) (key, value []byte) {
	data := b.records[binary.LittleEndian.Uint16(b.starts[2*i:]):]
	keyLen, valueCode, size := uint64(data[0]), uint64(data[1]), 2
	if keyLen|valueCode >= 0x80 {
		var second int
		keyLen, size = binary.Uvarint(data)
		valueCode, second = binary.Uvarint(data[size:])
		size += second
	}
	data = data[size:]
	if valueCode > 0 {
		value = data[keyLen : keyLen+valueCode-1 : keyLen+valueCode-1]
	}
	return data[:keyLen:keyLen], value
}
