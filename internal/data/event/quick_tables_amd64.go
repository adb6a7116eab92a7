//go:build !purego

package event

// This file has the tables by which scanMembers checks strings.

// What a byte can be in an escape.
//
//nolint:unused // The assembly uses them.
const (
	wholeEscape = 1 << iota // all that follows the backslash
	hexDigit
)

//nolint:unused // The assembly uses it.
var escapeClasses = func() (classes [256]byte) {
	for _, c := range `"\/bfnrt` {
		classes[c] |= wholeEscape
	}
	for _, c := range "0123456789abcdefABCDEF" {
		classes[c] |= hexDigit
	}
	return classes
}()

// twoTrailers is the fault of two continuation bytes in a row. It is the one
// fault that is due, after the start of a character of three or four bytes.
//
//nolint:unused // The assembly uses it.
const twoTrailers = 0x80

// utf8Faults has a bit for each way in which two bytes in a row can fail to be
// UTF-8. They have the fault if its bit is set in all three rows, which are indexed
// by the first byte's high nibble, its low nibble and the second byte's high nibble.
// The method is Keiser and Lemire's, from "Validating UTF-8 in less than one
// instruction per byte".
//
//nolint:unused // The assembly uses it.
var utf8Faults = func() (rows [3][16]byte) {
	const every, ascii, trailer, leader = "0123456789ABCDEF", "01234567", "89AB", "CDEF"
	for fault, nibbles := range map[byte][3]string{
		0x01:        {leader, every, ascii + leader}, // cut short
		0x02:        {ascii, every, trailer},         // never started
		0x04:        {"C", "01", trailer},            // two bytes where one would do
		0x08:        {"E", "0", "89"},                // three where two would do
		0x10:        {"E", "D", "AB"},                // a surrogate
		0x20:        {"F", "456789ABCDEF", "9AB"},    // past U+10FFFF
		0x40:        {"F", "056789ABCDEF", "8"},      // that too, or four where three would do
		twoTrailers: {trailer, every, trailer},
	} {
		for row, digits := range nibbles {
			for _, digit := range []byte(digits) {
				rows[row][hexValue(digit)] |= fault
			}
		}
	}
	return rows
}()
