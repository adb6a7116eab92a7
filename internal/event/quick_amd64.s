//go:build !purego

#include "go_asm.h"
#include "textflag.h"

DATA splats<>+0(SB)/1, $0x22 // quote
DATA splats<>+1(SB)/1, $0x5c // backslash
DATA splats<>+2(SB)/1, $0x20 // space
DATA splats<>+3(SB)/1, $0x46 // moves the digits to the top of the signed bytes
DATA splats<>+4(SB)/1, $0x76 // where that puts '0'
GLOBL splats<>(SB), RODATA|NOPTR, $5

// UNUSUAL sets a bit of AX for each of 32 bytes that is a quote, a backslash, a
// control character or, being negative, not ASCII.
#define UNUSUAL(at) \
	VMOVDQU   at, Y0;     \
	VPCMPEQB  Y0, Y4, Y1; \
	VPCMPEQB  Y0, Y5, Y2; \
	VPCMPGTB  Y0, Y6, Y3; \
	VPOR      Y1, Y2, Y1; \
	VPOR      Y1, Y3, Y1; \
	VPMOVMSKB Y1, AX

// NONDIGITS sets a bit of AX for each of 32 bytes that is no digit.
#define NONDIGITS(from) \
	VPADDB    from, Y7, Y1; \
	VPCMPGTB  Y1, Y8, Y1;   \
	VPMOVMSKB Y1, AX

// SI    e.verbatim       R8   the closing brace   R9   the guess for this member
// DI    the member       R10  e.values            R11  past the last guess
// BX    the value        DX   the value's end     R13  all ones if it is verbatim
TEXT ·scanPlainMembers(SB), NOSPLIT, $0-40
	MOVQ e+0(FP), AX
	MOVQ Event_raw(AX), DI
	MOVQ (Event_raw+8)(AX), R8
	LEAQ -1(DI)(R8*1), R8
	ADDQ i+8(FP), DI
	MOVQ Event_values(AX), R10
	MOVQ Event_verbatim(AX), SI
	MOVQ run+24(FP), R11
	IMUL3Q $nameGuess__size, memberRun_taken(R11), R9
	LEAQ memberRun_guesses(R11)(R9*1), R9
	ADDQ $(memberRun_guesses+const_mostGuesses*nameGuess__size), R11
	VPBROADCASTB splats<>+0(SB), Y4
	VPBROADCASTB splats<>+1(SB), Y5
	VPBROADCASTB splats<>+2(SB), Y6
	VPBROADCASTB splats<>+3(SB), Y7
	VPBROADCASTB splats<>+4(SB), Y8

	JMP member

space:
	INCQ BX
	JMP  value

// The guess was wrong, so it is made anew from this member.
learn:
	LEAQ 1(DI), R12
	CMPB (DI), $'"'
	JEQ  name
	CMPW (DI), $0x2220 // one space, then the quote
	JNE  done
	INCQ R12

name:
	MOVQ    names+16(FP), R13
	UNUSUAL((R12))
	TZCNTL  AX, CX
	CMPQ    CX, shortNames_longest(R13)
	JA      done
	CMPW    (R12)(CX*1), $0x3a22 // quote, colon
	JNE     done
	LEAQ    2(R12)(CX*1), BX
	MOVQ    BX, DX
	SUBQ    DI, DX
	MOVQ    $-1, AX
	SHLXQ   DX, AX, AX
	VMOVDQU Y9, nameGuess_text(R9)
	MOVL    AX, nameGuess_beyond(R9)
	MOVQ    DX, nameGuess_length(R9)

	// The name as two words, padded with zeros, picks its one possible entry.
	SHLL    $3, CX
	BZHIQ   CX, (R12), AX
	XORL    R14, R14
	SUBL    $64, CX
	CMOVLLT R14, CX
	BZHIQ   CX, 8(R12), R12
	MOVQ    AX, CX
	IMULQ   shortNames_multiplier(R13), CX
	ADDQ    R12, CX
	IMULQ   shortNames_multiplier(R13), CX
	MOVQ    shortNames_shift(R13), DX
	SHRXQ   DX, CX, CX
	IMULQ   $shortName__size, CX
	ADDQ    shortNames_entries(R13), CX
	XORQ    shortName_low(CX), AX
	XORQ    shortName_high(CX), R12
	MOVL    shortName_slot(CX), CX
	ORQ     R12, AX
	MOVQ    $-1, DX
	CMOVQNE DX, CX
	IMUL3Q  $24, CX, DX // a slice takes 24 bytes
	MOVQ    DX, nameGuess_place(R9)
	CMPQ    CX, $64
	SETCS   R14B
	SHLXQ   CX, R14, R14
	MOVQ    R14, nameGuess_bit(R9)
	JMP     value

member:
	CMPQ      R9, R11
	JAE       done
	VMOVDQU   (DI), Y9
	VPCMPEQB  nameGuess_text(R9), Y9, Y1
	VPMOVMSKB Y1, AX
	ORL       nameGuess_beyond(R9), AX
	INCL      AX
	JNZ       learn
	MOVQ      nameGuess_length(R9), BX
	ADDQ      DI, BX

value:
	CMPQ    BX, R8
	JAE     done
	MOVQ    $-1, R13
	MOVBLZX (BX), R14
	CMPB    R14, $'"'
	JNE     unquoted
	LEAQ    1(BX), DX

string:
	UNUSUAL((DX))
	TZCNTL AX, AX
	JCS    longString
	LEAQ   1(DX)(AX*1), DX
	CMPB   -1(DX), $'"'
	JNE    escape

separator:
	CMPQ DX, R8
	JA   done
	JEQ  record
	CMPB (DX), $','
	JNE  done

record:
	MOVWLZX nameGuess_size(R9), AX
	MOVWLZX nameGuess_doubt(R9), CX
	LEAQ    1(DX), DI
	SUBQ    BX, DX
	DECL    CX
	JNS     unsteady
	CMPQ    DX, AX
	JNE     unsteady
	LEAQ    1(BX)(AX*1), DI // the same again, but it does not depend on the search

note:
	MOVQ  nameGuess_place(R9), CX
	TESTQ CX, CX
	JS    taken
	MOVQ  BX, (R10)(CX*1)
	MOVQ  DX, 8(R10)(CX*1)
	MOVQ  DX, 16(R10)(CX*1)
	XORQ  SI, R13
	ANDQ  nameGuess_bit(R9), R13
	XORQ  R13, SI

taken:
	ADDQ $nameGuess__size, R9
	CMPQ DI, R8
	JB   member
	JMP  done

unsteady:
	MOVL    $const_steadyRun, R14
	CMPQ    DX, AX
	CMOVLNE R14, CX
	MOVW    DX, nameGuess_size(R9)
	MOVW    CX, nameGuess_doubt(R9)
	JMP     note

// Of escapes, those of one character are taken: " / \ b f n r t.
escape:
	CMPQ    DX, R8
	JAE     done
	CMPB    -1(DX), $0x5c
	JNE     done
	XORL    R13, R13
	MOVBLZX (DX), CX
	INCQ    DX
	CMPB    CX, $'"'
	JEQ     string
	CMPB    CX, $'/'
	JEQ     string
	SUBL    $0x5c, CX
	CMPL    CX, $32
	JAE     done
	MOVL    $0x1440441, AX // a bit for each of the others, from the backslash on
	BTL     CX, AX
	JCS     string
	JMP     done

longString:
	ADDQ $32, DX
	CMPQ DX, R8
	JB   string
	JMP  done

unquoted:
	CMPB R14, $'9'
	JA   literal
	MOVQ BX, DX
	CMPB R14, $'0'
	JAE  digits
	CMPB R14, $' '
	JEQ  space
	CMPB R14, $'-'
	JNE  done
	INCQ DX
	XORL R13, R13

digits:
	NONDIGITS((DX))
	TZCNTL AX, R14
	JLS    done // no digits, or too many to see their end
	CMPB   (DX), $'0'
	JNE    fraction
	CMPL   R14, $1
	JNE    done

fraction:
	ADDQ   R14, DX
	CMPB   (DX), $'.'
	JNE    separator
	INCL   R14
	SHRXQ  R14, AX, AX
	TZCNTL AX, AX
	JLS    done
	LEAQ   1(DX)(AX*1), DX
	XORL   R13, R13
	JMP    separator

literal:
	XORL R13, R13
	LEAQ 4(BX), DX
	CMPL (BX), $0x6c6c756e // null
	JEQ  separator
	CMPL (BX), $0x65757274 // true
	JEQ  separator
	INCQ DX
	CMPB R14, $'f'
	JNE  done
	CMPL 1(BX), $0x65736c61 // alse
	JEQ  separator

done:
	MOVQ run+24(FP), R11
	LEAQ memberRun_guesses(R11), AX
	SUBQ AX, R9
	SHRQ $6, R9 // guesses take 64 bytes
	MOVQ R9, memberRun_taken(R11)
	MOVQ e+0(FP), AX
	MOVQ SI, Event_verbatim(AX)
	SUBQ Event_raw(AX), DI
	MOVQ DI, next+32(FP)
	VZEROUPPER
	RET
