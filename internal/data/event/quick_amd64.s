//go:build !purego

#include "go_asm.h"
#include "textflag.h"

DATA splats<>+0(SB)/1, $0x02 // flipped, puts the quote just above the control characters
DATA splats<>+1(SB)/1, $0x21 // just above where that puts it
DATA splats<>+2(SB)/1, $0x5c // backslash
DATA splats<>+3(SB)/1, $0x46 // moves the digits to the top of the signed bytes
DATA splats<>+4(SB)/1, $0x76 // where that puts '0'
DATA splats<>+5(SB)/1, $0x0f // a nibble
DATA splats<>+6(SB)/1, $0x60 // taken from a byte, leaves the high bit if it starts 3 or more
DATA splats<>+7(SB)/1, $0x70 // likewise, 4
DATA splats<>+8(SB)/1, $0x80 // the high bit
GLOBL splats<>(SB), RODATA|NOPTR, $9

// 32 bytes of ones, then 32 of zeros. A load from n before the middle keeps n bytes.
DATA ones<>+0(SB)/8, $-1
DATA ones<>+8(SB)/8, $-1
DATA ones<>+16(SB)/8, $-1
DATA ones<>+24(SB)/8, $-1
GLOBL ones<>(SB), RODATA|NOPTR, $64

// UNUSUAL sets a bit of AX for each byte of Y0 that is a quote, a backslash, a
// control character or, being negative, not ASCII.
#define UNUSUAL \
	VPXOR     Y0, Y4, Y1; \
	VPCMPGTB  Y1, Y5, Y1; \
	VPCMPEQB  Y0, Y6, Y2; \
	VPOR      Y1, Y2, Y1; \
	VPMOVMSKB Y1, AX

// NONDIGITS sets a bit of AX for each of 32 bytes that is no digit.
#define NONDIGITS(from) \
	VPADDB    from, Y7, Y1; \
	VPCMPGTB  Y1, Y8, Y1;   \
	VPMOVMSKB Y1, AX

// FAULTS replaces the low nibble of each byte of Y with its entry in a row of utf8Faults.
#define FAULTS(row, Y) \
	VPAND          Y, Y10, Y;                  \
	VBROADCASTI128 ·utf8Faults+16*row(SB), Y3; \
	VPSHUFB Y, Y3, Y

// SI    e.verbatim       R8   the closing brace   R9   the guess for this member
// DI    the member       R10  e.values            R11  the level that has it
// BX    the value        DX   the value's end     R13  its bit, if it is verbatim
//
// No vector is loaded from more than 4 bytes past the closing brace, and other loads
// reach no further than vectors do.
TEXT ·scanMembers(SB), NOSPLIT, $24-40
	MOVQ         e+0(FP), AX
	MOVQ         Event_raw(AX), DI
	MOVQ         (Event_raw+8)(AX), R8
	LEAQ         -1(DI)(R8*1), R8
	ADDQ         i+8(FP), DI
	MOVQ         Event_values(AX), R10
	MOVQ         Event_verbatim(AX), SI
	MOVQ         run+24(FP), AX
	MOVQ         memberRun_resume(AX), R9
	LEAQ         memberRun_guesses(AX), CX
	ADDQ         CX, R9
	MOVQ         CX, firstGuess-24(SP)
	ADDQ         $(const_maxGuesses*nameGuess__size), CX
	MOVQ         CX, lastGuess-8(SP)
	LEAQ         memberRun_levels(AX), R11
	MOVQ         R11, top-16(SP)
	MOVQ         $(const_outermost<<32|0xffffffff), AX
	MOVQ         AX, level_match(R11) // and its scope
	MOVB         $'}', level_closer(R11)
	VPBROADCASTB splats<>+0(SB), Y4
	VPBROADCASTB splats<>+1(SB), Y5
	VPBROADCASTB splats<>+2(SB), Y6
	VPBROADCASTB splats<>+3(SB), Y7
	VPBROADCASTB splats<>+4(SB), Y8
	JMP          member

space:
	INCQ BX
	JMP  value

// No guess is for an array, so each element comes here. All of them use the guess
// after the array's own, which is left as one for a name that has no slot.
element:
	MOVQ    (level_guess-level__size)(R11), R9
	ADDQ    $nameGuess__size, R9
	CMPQ    R9, lastGuess-8(SP)
	CMOVQEQ firstGuess-24(SP), R9
	MOVL    $const_noSlot, nameGuess_scope(R9)
	MOVL    $const_noSlot, nameGuess_slot(R9)
	MOVQ    $0, nameGuess_bit(R9)
	MOVQ    DI, BX
	JMP     value

wrap:
	MOVQ firstGuess-24(SP), R9
	JMP  member

// The guess was wrong, so it is made anew from this member.
learn:
	MOVL level_scope(R11), R14
	CMPL R14, $const_inArray
	JEQ  element
	CMPQ R9, lastGuess-8(SP)
	JEQ  wrap
	MOVL $1, R12
	CMPB (DI), $'"'
	JEQ  name
	CMPW (DI), $0x2220 // one space, then the quote
	JNE  decline
	INCL R12

name:
	UNUSUAL
	SHRXL   R12, AX, CX
	TZCNTL  CX, CX
	CMPL    CX, $const_longestShortName
	JA      decline
	LEAQ    2(R12)(CX*1), DX
	LEAQ    (DI)(DX*1), BX
	CMPW    -2(BX), $0x3a22 // quote, colon
	JNE     decline
	MOVL    R14, nameGuess_scope(R9)
	SHRXQ   DX, AX, R14     // the value's unusual bytes
	MOVQ    $-1, R13
	SHLXQ   DX, R13, AX
	VMOVDQU Y0, nameGuess_text(R9)
	MOVL    AX, nameGuess_beyond(R9)
	MOVL    DX, nameGuess_length(R9)
	MOVL    $0, nameGuess_inner(R9)

	// The name and its scope pick their one possible entry, as in shortNames.hash.
	LEAQ         ones<>+32(SB), AX
	SUBQ         CX, AX
	VMOVDQU      (DI)(R12*1), Y3
	VPAND        (AX), Y3, Y3
	VPBROADCASTD level_scope(R11), Y1
	VPBLENDD     $0x80, Y1, Y3, Y3
	MOVQ         names+16(FP), R12
	VPMADDWD     shortNames_weights(R12), Y3, Y1
	VEXTRACTI128 $1, Y1, X2
	VPADDD       X2, X1, X1
	VPSHUFD      $0x4e, X1, X2
	VPADDD       X2, X1, X1
	VPSHUFD      $0xb1, X1, X2
	VPADDD       X2, X1, X1
	VMOVD        X1, CX
	IMULL        shortNames_multiplier(R12), CX
	MOVL         shortNames_shift(R12), AX
	SHRXL        AX, CX, CX
	IMULQ        $shortName__size, CX
	ADDQ         shortNames_entries(R12), CX
	VPXOR        shortName_key(CX), Y3, Y3
	VPTEST       Y3, Y3
	MOVL         shortName_slot(CX), CX
	CMOVLNE      R13, CX // noSlot
	MOVL         CX, nameGuess_slot(R9)
	XORL         AX, AX
	CMPL         CX, $64
	SETCS        AL
	SHLXQ        CX, AX, R13
	MOVQ         R13, nameGuess_bit(R9)

	// A string or a number that ends within Y0 need not wait for a second search.
	CMPB   (BX), $'"'
	JNE    nearNumber
	SHRL   $1, R14
	TZCNTL R14, AX
	JCS    value
	LEAQ   1(BX), DX
	JMP    stringStop

nearNumber:
	NONDIGITS(Y0)
	SHRXQ  DX, AX, AX
	TZCNTL AX, R14
	JLS    value
	BLSRL  AX, CX // the first to follow the digits may be a point
	JZ     value
	MOVQ   BX, DX
	JMP    integer

// Where sizes are steady so are names, so the branch on the slot is predictable.
steady:
	LEAQ 1(BX)(AX*1), R12 // the same again, but it does not depend on the search
	CMPL nameGuess_slot(R9), $const_noSlot
	JNE  scalar
	CMPB -1(R12), $','
	JNE  close

next:
	MOVQ R12, DI
	ADDQ $nameGuess__size, R9

member:
	VMOVDQU   (DI), Y0
	VPCMPEQB  nameGuess_text(R9), Y0, Y1
	VPMOVMSKB Y1, AX
	ORQ       nameGuess_beyond(R9), AX // and its scope
	CMPQ      AX, level_match(R11)     // likewise
	JNE       learn
	MOVL      nameGuess_length(R9), BX
	ADDQ      DI, BX

value:
	CMPQ    BX, R8
	JAE     decline
	MOVQ    nameGuess_bit(R9), R13
	MOVBLZX (BX), R14
	CMPB    R14, $'"'
	JNE     unquoted
	LEAQ    1(BX), DX

string:
	VMOVDQU (DX), Y0
	UNUSUAL
	TZCNTL  AX, AX
	JCS     longString

stringStop:
	LEAQ 1(DX)(AX*1), DX
	CMPB -1(DX), $'"'
	JNE  unusual

// From here to the next member, R12 is past the byte that follows the value, and
// DX is the value's size.
scalarEnd:
	CMPQ DX, R8
	JA   decline
	MOVL nameGuess_size(R9), AX // and its doubt, so that they differ while there is any
	LEAQ 1(DX), R12
	SUBQ BX, DX
	CMPQ DX, AX
	JEQ  steady

	// The doubt lessens if the size is the same, and otherwise starts again.
	LEAL    -0x10000(AX), CX
	MOVWLZX DX, R14
	ORL     $(const_steadyRun<<16), R14
	CMPW    DX, AX
	CMOVLNE R14, CX
	MOVL    CX, nameGuess_size(R9)

scalar:
	MOVLQSX nameGuess_slot(R9), CX

// CX is the slot.
note:
	LEAQ    (CX)(CX*2), AX
	LEAQ    (R10)(AX*8), AX // a slice takes 24 bytes
	SARQ    $63, CX
	CMOVQMI R11, AX         // its discard
	ANDNQ   (AX), CX, CX
	JNZ     decline         // the slot is taken
	MOVQ    BX, (AX)
	MOVQ    DX, 8(AX)
	MOVQ    DX, 16(AX)
	ORQ     R13, SI
	CMPB    -1(R12), $','
	JEQ     next
	JMP     close

notDigit:
	CMPB R14, $'9'
	JA   bracket
	CMPB R14, $' '
	JEQ  space
	CMPB R14, $'-'
	JNE  decline
	INCQ DX
	XORL R13, R13
	JMP  digits

zero:
	CMPL R14, $1
	JEQ  fraction
	JMP  decline

unquoted:
	MOVQ BX, DX
	LEAL -0x30(R14), AX
	CMPL AX, $9
	JA   notDigit

digits:
	NONDIGITS((DX))
	TZCNTL AX, R14
	JLS    decline // no digits, or too many to see their end

integer:
	CMPB (DX), $'0'
	JEQ  zero

fraction:
	ADDQ   R14, DX
	CMPB   (DX), $','
	JEQ    scalarEnd
	CMPB   (DX), $'.'
	JNE    exponent
	INCL   R14
	SHRXQ  R14, AX, AX
	TZCNTL AX, AX
	JLS    decline
	LEAQ   1(DX)(AX*1), DX
	XORL   R13, R13

exponent:
	MOVBLZX (DX), AX
	ORL     $0x20, AX
	CMPB    AL, $'e'
	JNE     scalarEnd
	CMPQ    DX, R8
	JAE     decline
	INCQ    DX
	CMPB    (DX), $'+'
	JEQ     exponentSign
	CMPB    (DX), $'-'
	JNE     exponentDigits

exponentSign:
	INCQ DX

exponentDigits:
	NONDIGITS((DX))
	TZCNTL AX, AX
	JLS    decline
	ADDQ   AX, DX
	XORL   R13, R13
	JMP    scalarEnd

bracket:
	MOVL R14, AX
	ORL  $0x20, AX          // makes a square bracket curly
	CMPB AL, $'{'
	JEQ  open
	XORL R13, R13
	LEAQ 4(BX), DX
	CMPL (BX), $0x6c6c756e  // null
	JEQ  scalarEnd
	CMPL (BX), $0x65757274  // true
	JEQ  scalarEnd
	INCQ DX
	CMPB R14, $'f'
	JNE  decline
	CMPL 1(BX), $0x65736c61 // alse
	JEQ  scalarEnd
	JMP  decline

open:
	LEAQ    -((const_maxLevels-1)*level__size)(R11), AX
	CMPQ    AX, top-16(SP)
	JEQ     decline
	MOVLQSX nameGuess_slot(R9), CX
	MOVQ    DI, level_member(R11)
	MOVQ    BX, level_value(R11)
	MOVQ    R9, level_guess(R11)
	MOVQ    CX, level_slot(R11)
	ADDQ    $level__size, R11
	LEAQ    1(BX), R12
	CMPB    R14, $'{'
	JEQ     opened
	MOVL    $const_inArray, CX

opened:
	ADDL $2, R14              // either closer is 2 past its opener
	SHLQ $32, CX
	MOVL $-1, AX
	ORQ  AX, CX
	MOVQ CX, level_match(R11) // and its scope
	MOVB R14, level_closer(R11)
	CMPB R14, (R12)
	JNE  next
	INCQ R12

// The level ends, and is noted as the value of the member that opened it.
close:
	MOVBLZX level_closer(R11), AX
	CMPB    AL, -1(R12)
	JNE     decline
	CMPQ    R11, top-16(SP)
	JEQ     closeRecord
	CMPQ    R12, R8
	JA      decline
	SUBQ    $level__size, R11
	MOVQ    level_guess(R11), AX
	SUBQ    AX, R9
	MOVL    nameGuess_inner(AX), CX
	CMPQ    R9, CX
	CMOVQLT CX, R9
	MOVL    R9, nameGuess_inner(AX)
	ADDQ    AX, R9
	MOVQ    level_value(R11), BX
	MOVQ    level_slot(R11), CX
	MOVQ    level_member(R11), DI
	MOVQ    R12, DX
	SUBQ    BX, DX
	INCQ    R12
	XORL    R13, R13
	JMP     note

longString:
	ADDQ $32, DX
	CMPQ DX, R8
	JB   string
	JMP  decline

// DX is past a byte of a string that is neither plain nor its end.
unusual:
	CMPQ    DX, R8
	JAE     decline
	CMPB    -1(DX), $0x5c
	JNE     notASCII
	XORL    R13, R13
	LEAQ    ·escapeClasses(SB), R12
	MOVBLZX (DX), CX
	INCQ    DX
	TESTB   $const_wholeEscape, (R12)(CX*1)
	JNZ     string
	CMPB    CX, $'u'
	JNE     decline
	MOVBLZX (DX), CX
	MOVBLZX (R12)(CX*1), AX
	MOVBLZX 1(DX), CX
	ANDB    (R12)(CX*1), AL
	MOVBLZX 2(DX), CX
	ANDB    (R12)(CX*1), AL
	MOVBLZX 3(DX), CX
	ANDB    (R12)(CX*1), AL
	ADDQ    $4, DX
	TESTB   $const_hexDigit, AL
	JZ      decline
	CMPB    (DX), $0x5c // some writers escape every letter of a word
	JNE     string
	INCQ    DX
	JMP     unusual

notASCII:
	DECQ         DX
	CMPB         (DX), $0
	JGE          decline // a control character
	VPBROADCASTB splats<>+5(SB), Y10
	VPBROADCASTB splats<>+6(SB), Y11
	VPBROADCASTB splats<>+7(SB), Y12
	VPBROADCASTB splats<>+8(SB), Y13

// Each byte is checked against the three before it, which are within the record,
// since a string value starts no sooner than {"":" ends. See utf8Faults.
utf8:
	VMOVDQU   (DX), Y0
	UNUSUAL
	VPMOVMSKB Y0, CX
	XORL      CX, AX // now only quotes, backslashes and control characters
	VMOVDQU   -1(DX), Y1
	VPSRLW    $4, Y1, Y2
	VPSRLW    $4, Y0, Y0
	FAULTS(0, Y2)
	FAULTS(1, Y1)
	FAULTS(2, Y0)
	VPAND     Y2, Y1, Y1
	VPAND     Y1, Y0, Y0
	VMOVDQU   -2(DX), Y1
	VMOVDQU   -3(DX), Y2
	VPSUBUSB  Y11, Y1, Y1
	VPSUBUSB  Y12, Y2, Y2
	VPOR      Y2, Y1, Y1
	VPAND     Y13, Y1, Y1 // twoTrailers, where that is as it should be
	VPCMPEQB  Y1, Y0, Y0
	VPMOVMSKB Y0, CX
	BLSMSKL   AX, R12     // up to and including the first of those in AX
	ANDNL     R12, CX, CX
	JNZ       decline
	TZCNTL    AX, AX
	JCS       longUTF8
	LEAQ      1(DX)(AX*1), DX
	CMPB      -1(DX), $'"'
	JEQ       scalarEnd
	JMP       unusual

longUTF8:
	ADDQ $32, DX
	CMPQ DX, R8
	JB   utf8
	JMP  decline

closeRecord:
	CMPQ    R12, R8
	CMOVQHI R12, DI
	JA      done

// The whole top-level member is given up, and the next call starts past its guesses.
decline:
	MOVQ top-16(SP), AX
	CMPQ R11, AX
	JEQ  declined
	MOVQ level_member(AX), DI
	MOVQ level_guess(AX), R9
	MOVL nameGuess_inner(R9), AX
	ADDQ AX, R9

declined:
	SUBQ firstGuess-24(SP), R9
	ADDQ $nameGuess__size, R9
	MOVQ run+24(FP), AX
	MOVQ R9, memberRun_resume(AX)

done:
	MOVQ       e+0(FP), AX
	MOVQ       SI, Event_verbatim(AX)
	SUBQ       Event_raw(AX), DI
	MOVQ       DI, next+32(FP)
	VZEROUPPER
	RET
