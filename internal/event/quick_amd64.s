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

// SI    text             R8   its closing brace   R9   the guess for this member
// DI    the member       R10  the next result     R11  past the last guess
// BX    the value        DX   the value's end     R13  whether it is verbatim
TEXT ·scanPlainMembers(SB), NOSPLIT, $0-48
	MOVQ text+0(FP), SI
	MOVQ i+8(FP), DI
	MOVQ last+16(FP), R8
	MOVQ run+32(FP), R10
	ADDQ SI, DI
	ADDQ SI, R8
	IMUL3Q $nameGuess__size, memberRun_taken(R10), R9
	LEAQ memberRun_guesses(R10)(R9*1), R9
	LEAQ (memberRun_guesses+const_mostGuesses*nameGuess__size)(R10), R11
	ADDQ $memberRun_found, R10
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
	MOVQ    names+24(FP), R13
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
	MOVL    CX, nameGuess_slot(R9)
	MOVL    $foundMember__size, DX
	ORQ     R12, AX
	CMOVQNE R14, DX
	MOVQ    DX, nameGuess_step(R9)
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
	MOVL    $1, R13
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

// The result is always written, and kept only if the layout has the name.
separator:
	CMPQ DX, R8
	JA   done
	JEQ  record
	CMPB (DX), $','
	JNE  done

record:
	LEAQ 1(DX), DI
	SUBQ SI, BX
	SUBQ SI, DX
	MOVL nameGuess_slot(R9), CX
	MOVL BX, foundMember_start(R10)
	MOVL DX, foundMember_end(R10)
	MOVL CX, foundMember_slot(R10)
	MOVL R13, foundMember_verbatim(R10)
	ADDQ nameGuess_step(R9), R10
	ADDQ $nameGuess__size, R9
	CMPQ DI, R8
	JB   member
	JMP  done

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
	MOVQ run+32(FP), R11
	LEAQ memberRun_found(R11), AX
	SUBQ AX, R10
	SHRQ $4, R10 // results take 16 bytes
	MOVQ R10, memberRun_count(R11)
	LEAQ memberRun_guesses(R11), AX
	SUBQ AX, R9
	SHRQ $6, R9 // guesses take 64 bytes
	MOVQ R9, memberRun_taken(R11)
	SUBQ SI, DI
	MOVQ DI, next+40(FP)
	VZEROUPPER
	RET
