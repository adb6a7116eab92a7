//go:build !purego

package event

import "golang.org/x/sys/cpu"

var hasVectorScan = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// scanMembers takes top-level members from index i of e.raw, and notes in e.values
// and e.verbatim those that have slots, at any depth. It returns len(e.raw) if it
// reached the closing brace, or else the index of the first member that it declined,
// which may well be valid, and may have been noted in part. Its writes need no
// barrier: they replace nil with slices of e.raw, which keeps them alive.
//
//go:noescape
func scanMembers(e *Event, i int, names *shortNames, run *memberRun) (next int)

// splice writes the object raw to dst with a label and a value added for each of
// slots. None of them may be empty. It returns the size, or 0 if that and 32
// bytes more do not fit in room.
//
//go:noescape
func splice(dst *byte, room int, raw *[]byte, slots []uint16, labels, values *[]byte) (size int)
