package aggregate

import (
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/decimal"
)

// appendDecimal writes twice the scale, plus one if the coefficient is beyond 64
// bits; and then the coefficient, as a varint or as a field of decimal digits.
func appendDecimal(dst []byte, d decimal.Decimal) []byte {
	head := uint64(d.Scale()) << 1
	if coefficient, ok := d.Coefficient(); ok {
		return binary.AppendVarint(binary.AppendUvarint(dst, head), coefficient)
	}
	var scratch [40]byte
	return wire.AppendField(binary.AppendUvarint(dst, head|1), d.AppendCoefficient(scratch[:0]))
}

func cutDecimal(stored []byte) (d decimal.Decimal, rest []byte) {
	head, rest := wire.CutUvarint(stored)
	scale := int(min(head>>1, 2*decimal.MaxPlaces)) // that of a square
	if head&1 == 0 {
		coefficient, rest := wire.CutVarint(rest)
		return decimal.New(coefficient, scale), rest
	}
	digits, rest := wire.CutField(rest)
	return decimal.FromCoefficient(digits, scale), rest
}
