//go:build !purego

#include "textflag.h"

// COPY moves CX bytes from SI to DI, which it advances, and may write 32 bytes more.
// It reads past a short source only within the source's page.
#define COPY(long, loop, bytes, end) \
	CMPQ    CX, $32;           \
	JAE     long;              \
	MOVL    SI, AX;            \
	ANDL    $4095, AX;         \
	CMPL    AX, $(4096-32);    \
	JA      bytes;             \
	VMOVDQU (SI), Y0;          \
	VMOVDQU Y0, (DI);          \
	ADDQ    CX, DI;            \
	JMP     end;               \
bytes:                         \
	REP;                       \
	MOVSB;                     \
	JMP     end;               \
long:                          \
	XORL    AX, AX;            \
	SUBQ    $32, CX;           \
loop:                          \
	VMOVDQU (SI)(AX*1), Y0;    \
	VMOVDQU Y0, (DI)(AX*1);    \
	ADDQ    $32, AX;           \
	CMPQ    AX, CX;            \
	JB      loop;              \
	VMOVDQU (SI)(CX*1), Y0;    \
	VMOVDQU Y0, (DI)(CX*1);    \
	LEAQ    32(DI)(CX*1), DI;  \
end:

// PART copies the slice at an address, unless that would pass the limit in R8.
#define PART(slice, long, loop, bytes, end) \
	MOVQ (slice), SI;    \
	MOVQ 8(slice), CX;   \
	LEAQ (DI)(CX*1), AX; \
	CMPQ AX, R8;         \
	JA   full;           \
	COPY(long, loop, bytes, end)

// R9 the next slot, R10 how many are left, R11 labels, R12 values
TEXT ·splice(SB), NOSPLIT, $0-72
	MOVQ dst+0(FP), DI
	MOVQ room+8(FP), R8
	LEAQ -32(DI)(R8*1), R8
	MOVQ raw+16(FP), BX
	MOVQ slots_base+24(FP), R9
	MOVQ slots_len+32(FP), R10
	MOVQ labels+48(FP), R11
	MOVQ values+56(FP), R12

	// The processor does not fetch ahead of stores by itself.
	PREFETCHT0 1024(DI)
	PREFETCHT0 1088(DI)
	PREFETCHT0 1152(DI)
	PREFETCHT0 1216(DI)
	PART(BX, rawLong, rawLoop, rawBytes, rawEnd)
	DECQ DI // the closing brace

member:
	PREFETCHT0 1088(DI)
	MOVWLZX (R9), DX
	LEAQ    (DX)(DX*2), DX
	LEAQ    (R11)(DX*8), BX
	PART(BX, labelLong, labelLoop, labelBytes, labelEnd)
	LEAQ    (R12)(DX*8), BX
	PART(BX, valueLong, valueLoop, valueBytes, valueEnd)
	ADDQ    $2, R9
	DECQ    R10
	JNZ     member
	MOVB    $'}', (DI)
	INCQ    DI
	SUBQ    dst+0(FP), DI
	MOVQ    DI, size+64(FP)
	VZEROUPPER
	RET

full:
	MOVQ $0, size+64(FP)
	VZEROUPPER
	RET
