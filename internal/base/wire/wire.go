// Package wire has the pieces that stored formats are made of. Their bytes are on
// users' disks, so no encoding here may ever change.
//
// An Append function adds to a slice. A Read function takes a value of fixed size
// from the start of one, and panics if that is too short. A Cut function returns
// what follows the value too. It takes what is short or damaged for zero or nil,
// and always makes progress, so a loop over the rest ends.
package wire

import (
	"encoding/binary"
	"fmt"
)

// Int64Bytes is the size of what AppendOrdered and AppendFixed write.
const Int64Bytes = 8

const signBit = 1 << 63

// AppendOrdered appends bytes that sort as the numbers or times do, for use in keys.
func AppendOrdered[T ~int64](dst []byte, n T) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^signBit)
}

// ReadOrdered undoes AppendOrdered.
func ReadOrdered[T ~int64](stored []byte) T { return T(binary.BigEndian.Uint64(stored) ^ signBit) }

// AppendFixed appends a number or a time in little-endian order, for use in values.
func AppendFixed[T ~int64](dst []byte, n T) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

// ReadFixed undoes AppendFixed.
func ReadFixed[T ~int64](stored []byte) T { return T(binary.LittleEndian.Uint64(stored)) }

// CutUvarint undoes binary.AppendUvarint.
func CutUvarint(stored []byte) (n uint64, rest []byte) {
	for i, b := range stored {
		n |= uint64(b&0x7F) << (7 * uint(i) & 63)
		if b < 0x80 {
			return n, stored[i+1:]
		}
	}
	return 0, nil
}

// CutVarint undoes binary.AppendVarint.
func CutVarint(stored []byte) (n int64, rest []byte) {
	zigzag, rest := CutUvarint(stored)
	return int64(zigzag>>1) ^ -int64(zigzag&1), rest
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
	size, rest := CutUvarint(stored)
	if size-1 > uint64(len(rest)) { // also if it is zero
		return nil, rest
	}
	return rest[:size-1], rest[size-1:]
}

// CheckVersion refuses a format that is newer than the newest that this program
// reads. The error starts with what, such as "the savepoint".
func CheckVersion[T ~int | ~uint8 | ~uint64](what string, version, newest T) error {
	if version <= newest {
		return nil
	}
	return fmt.Errorf("%s has format %d, and this version of Garnish reads up to %d; upgrade Garnish", what, version, newest)
}
