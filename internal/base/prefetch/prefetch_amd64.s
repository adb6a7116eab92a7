//go:build !purego

#include "textflag.h"

// func lines(start unsafe.Pointer, sizeBytes uintptr)
TEXT ·lines(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ sizeBytes+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line
	RET

// func hintEach(places []*byte)
TEXT ·hintEach(SB), NOSPLIT, $0-24
	MOVQ places_base+0(FP), AX
	MOVQ places_len+8(FP), BX
	LEAQ (AX)(BX*8), BX
	JMP  more

place:
	MOVQ       (AX), CX
	PREFETCHT0 (CX)
	ADDQ       $8, AX

more:
	CMPQ AX, BX
	JCS  place
	RET
