//go:build !purego

package event

import "golang.org/x/sys/cpu"

var hasVectorScan = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// scanPlainMembers takes members from index i of e.raw, and notes those that have
// slots in e.values and e.verbatim. It returns len(e.raw) if it reached the closing
// brace, or else the index of the first member that it could not take, which may
// well be valid. Its writes need no barrier: the slices that it stores, and those
// that it replaces, are nil or lie in e.raw, which keeps them alive.
//
//go:noescape
func scanPlainMembers(e *Event, i int, names *shortNames, run *memberRun) (next int)

// splice writes the object raw to dst with a label and a value added for each of
// slots. None of them may be empty. It returns the size, or 0 if that and 32
// bytes more do not fit in room.
//
//go:noescape
func splice(dst *byte, room int, raw *[]byte, slots []uint16, labels, values *[]byte) (size int)
