//go:build !purego

package stream

import "golang.org/x/sys/cpu"

var hasVectorSearch = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// searchBlocks stores in ends the index of each eol in the whole blocks of text from
// at on, until ends has no room for another block's. It returns how many there are,
// where it stopped, and whether all that it passed is ASCII.
//
//go:noescape
func searchBlocks(ends []int, text []byte, at int, eol byte) (count, next int, ascii bool)
