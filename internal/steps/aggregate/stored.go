package aggregate

import "encoding/binary"

// These are the parts of the stored forms. The readers take what is cut short
// or damaged for zero or nothing, and always make progress.

// CutUint reads a uvarint.
func CutUint(stored []byte) (n uint64, rest []byte) {
	for i, b := range stored {
		n |= uint64(b&0x7F) << (7 * uint(i) & 63)
		if b < 0x80 {
			return n, stored[i+1:]
		}
	}
	return 0, nil
}

// CutInt reads a varint.
func CutInt(stored []byte) (n int64, rest []byte) {
	folded, rest := CutUint(stored)
	return int64(folded>>1) ^ -int64(folded&1), rest
}

// AppendField appends bytes after their length plus one, or a zero for nil.
func AppendField(dst, field []byte) []byte {
	if field == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(field))+1), field...)
}

// CutField undoes AppendField.
func CutField(stored []byte) (field, rest []byte) {
	size, rest := CutUint(stored)
	if size-1 > uint64(len(rest)) { // also if it is zero
		return nil, rest
	}
	return rest[:size-1], rest[size-1:]
}
