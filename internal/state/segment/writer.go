package segment

import (
	"encoding/binary"
	"io"

	"example.com/garnish/internal/base/wire"
)

// A Writer makes a segment of records that come in order. It holds one part at a time.
type Writer struct {
	out  io.Writer
	hash Hash

	part       []byte
	blockStart int
	starts     []byte // of the block's records
	separators []byte // of the part's blocks
	ends       []byte
	hashes     []uint64
	lastRow    uint64

	allRows filter   // empty if there is to be none
	rows    int      // in it
	newRows []uint64 // of the part

	parts               []byte // their entries in the directory
	last                []byte
	records, tombstones uint64
}

// Hash returns what the filters hold of a key: the hashes of its row and of all of it, which may be the same.
type Hash func(key []byte) (row, whole uint64)

// NewWriter takes how many records there will be at most. The segment gets a filter of all
// its rows if making that takes no more than memoryBytes.
func NewWriter(out io.Writer, hash Hash, records, memoryBytes int64) *Writer {
	w := &Writer{out: out, hash: hash}
	if size := filterBytes(int(records)) / (8 * foldWords) * (8 * foldWords); int64(size) <= memoryBytes {
		w.allRows = make(filter, size, size+checksumBytes)
	}
	return w
}

// Add takes a key above the last one, and its value or nil for a tombstone.
func (w *Writer) Add(key, value []byte) error {
	if len(w.starts) == 0 {
		w.separators = append(w.separators, w.separatorBefore(key)...)
	}
	row, whole := w.hash(key)
	if len(w.hashes) == 0 || row != w.lastRow {
		w.hashes = append(w.hashes, row)
		w.lastRow = row
		w.newRows = append(w.newRows, row)
	}
	if whole != row {
		w.hashes = append(w.hashes, whole)
	}
	valueCode := len(value) + 1
	if value == nil {
		valueCode = 0
		w.tombstones++
	}
	w.records++
	w.last = append(w.last[:0], key...)
	w.starts = binary.LittleEndian.AppendUint16(w.starts, uint16(len(w.part)-w.blockStart))
	w.part = binary.AppendUvarint(w.part, uint64(len(key)))
	w.part = binary.AppendUvarint(w.part, uint64(valueCode))
	w.part = append(append(w.part, key...), value...)
	if len(w.part)-w.blockStart < blockBytes {
		return nil
	}
	w.endBlock()
	if len(w.part) < partBlocks*blockBytes {
		return nil
	}
	return w.endPart()
}

// separatorBefore returns the shortest start of a key that is above the last key.
func (w *Writer) separatorBefore(key []byte) []byte {
	if w.records == 0 {
		return key
	}
	common := 0
	for common < len(w.last) && key[common] == w.last[common] {
		common++
	}
	return key[:common+1]
}

func (w *Writer) endBlock() {
	w.part = append(w.part, w.starts...)
	w.part = binary.LittleEndian.AppendUint16(w.part, uint16(len(w.starts)/2))
	w.part = appendChecksum(w.part, w.blockStart)
	w.blockStart = len(w.part)
	w.starts = w.starts[:0]
	w.ends = binary.LittleEndian.AppendUint32(w.ends, uint32(len(w.part)))
	w.ends = binary.LittleEndian.AppendUint32(w.ends, uint32(len(w.separators)))
}

func (w *Writer) endPart() error {
	w.allRows.addAll(w.newRows)
	w.rows += len(w.newRows)
	w.newRows = w.newRows[:0]

	start := len(w.part)
	size := filterBytes(len(w.hashes))
	w.part = append(w.part, make([]byte, size)...)
	s := summary{filter: w.part[start:], separators: w.separators, ends: w.ends}
	s.filter.addAll(w.hashes)
	w.part = append(append(w.part, s.separators...), s.ends...)
	w.part = binary.LittleEndian.AppendUint32(w.part, uint32(size))
	w.part = binary.LittleEndian.AppendUint32(w.part, uint32(s.blocks()))
	w.part = appendChecksum(w.part, start)

	w.parts = wire.AppendField(w.parts, s.separator(0))
	w.parts = binary.AppendUvarint(w.parts, uint64(start))
	w.parts = binary.AppendUvarint(w.parts, uint64(len(w.part)-start))

	_, err := w.out.Write(w.part)
	w.part = w.part[:0]
	w.blockStart = 0
	w.separators = w.separators[:0]
	w.ends = w.ends[:0]
	w.hashes = w.hashes[:0]
	return err
}

// Finish writes the rest.
func (w *Writer) Finish() error {
	if len(w.starts) > 0 {
		w.endBlock()
	}
	if len(w.ends) > 0 {
		if err := w.endPart(); err != nil {
			return err
		}
	}
	var allRows []byte
	if len(w.allRows) > 0 {
		allRows = appendChecksum(w.allRows.foldTo(w.rows), 0)
		if _, err := w.out.Write(allRows); err != nil {
			return err
		}
	}
	directory := binary.AppendUvarint(nil, w.records)
	directory = binary.AppendUvarint(directory, w.tombstones)
	directory = binary.AppendUvarint(directory, uint64(len(allRows)))
	directory = wire.AppendField(directory, w.last)
	directory = appendChecksum(append(directory, w.parts...), 0)
	directory = binary.LittleEndian.AppendUint64(directory, uint64(len(directory)))
	_, err := w.out.Write(append(directory, formatVersion))
	return err
}
