//go:build !purego

package event

import "golang.org/x/sys/cpu"

var hasVectorScan = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// scanPlainMembers takes members from index i of text, whose closing brace is at
// last. It returns last+1 if it reached that brace, or else the index of the
// first member that it could not take, which may well be valid.
//
//go:noescape
func scanPlainMembers(text *byte, i, last int, names *shortNames, run *memberRun) (next int)

// splice writes the object raw to dst with a label and a value added for each of
// slots. None of them may be empty. It returns the size, or 0 if that and 32
// bytes more do not fit in room.
//
//go:noescape
func splice(dst *byte, room int, raw *[]byte, slots []uint16, labels, values *[]byte) (size int)
