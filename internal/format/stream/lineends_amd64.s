//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SI  text    BX  the block's index   R8  the last index that a block may have
// DI  ends    CX  the count           R9  the greatest count that leaves room for a block
TEXT ·searchBlocks(SB), NOSPLIT, $0-81
	MOVQ         ends_base+0(FP), DI
	MOVQ         ends_len+8(FP), R9
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), R8
	MOVQ         at+48(FP), BX
	MOVBLZX      eol+56(FP), AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	VPXOR        Y3, Y3, Y3
	SUBQ         $const_blockBytes, R8
	SUBQ         $const_blockBytes, R9
	XORL         CX, CX
	JMP          more

block:
	VMOVDQU   (SI)(BX*1), Y0
	VMOVDQU   32(SI)(BX*1), Y1
	VPOR      Y0, Y3, Y3
	VPOR      Y1, Y3, Y3
	VPCMPEQB  Y0, Y2, Y0
	VPCMPEQB  Y1, Y2, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, DX
	SHLQ      $32, DX
	ORQ       DX, AX
	LEAQ      (DI)(CX*8), R10
	POPCNTQ   AX, DX
	ADDQ      DX, CX

// A block with no end stores one too, uncounted, so only short lines take a branch.
end:
	TZCNTQ AX, DX
	ADDQ   BX, DX
	MOVQ   DX, (R10)
	ADDQ   $8, R10
	BLSRQ  AX, AX
	JNZ    end
	ADDQ   $const_blockBytes, BX

more:
	CMPQ CX, R9
	JGT  done
	CMPQ BX, R8
	JLE  block

done:
	MOVQ      CX, count+64(FP)
	MOVQ      BX, next+72(FP)
	VPMOVMSKB Y3, AX
	TESTL     AX, AX
	SETEQ     ascii+80(FP)
	VZEROUPPER
	RET
