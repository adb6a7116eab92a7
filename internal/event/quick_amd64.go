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
