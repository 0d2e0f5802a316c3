//go:build !purego

#include "textflag.h"

// MATCH sets a bit of mask for each stop among the 32 bytes at an offset in the block.
#define MATCH(offset, mask) \
	VMOVDQU   offset(SI)(BX*1), Y3; \
	VPCMPEQB  Y3, Y0, Y4; \
	VPCMPEQB  Y3, Y1, Y5; \
	VPCMPEQB  Y3, Y2, Y3; \
	VPOR      Y4, Y5, Y4; \
	VPOR      Y4, Y3, Y3; \
	VPMOVMSKB Y3, mask

// TAKE moves the lowest stop of the mask in AX to an offset from R11.
#define TAKE(offset) \
	TZCNTQ AX, DX; \
	BLSRQ  AX, AX; \
	ADDL   BX, DX; \
	MOVL   DX, offset(R11)

#define SPLAT(low, whole) \
	VMOVD        AX, low; \
	VPBROADCASTB low, whole

// func listStopsAVX2(out []int32, want int, text []byte, base int, separator byte) int
TEXT ·listStopsAVX2(SB), NOSPLIT, $0-80
	MOVQ    out_base+0(FP), DI
	MOVQ    want+24(FP), R8
	MOVQ    text_base+32(FP), SI
	MOVQ    text_len+40(FP), R9
	MOVQ    base+56(FP), BX
	MOVBLZX separator+64(FP), AX
	SPLAT(X0, Y0)
	MOVL    $0x0a, AX
	SPLAT(X1, Y1)
	MOVL    $0x0d, AX
	SPLAT(X2, Y2)
	MOVQ    $1, R10               // the entries so far

block:
	MOVQ R9, CX
	SUBQ BX, CX   // the bytes that are left
	JLE  done
	CMPQ R10, R8
	JGE  done
	MATCH(0, AX)
	MATCH(32, DX)
	SHLQ $32, DX
	ORQ  DX, AX
	CMPQ CX, $64
	JGE  whole
	BZHIQ CX, AX, AX

whole:
	LEAQ    (DI)(R10*4), R11
	POPCNTQ AX, DX
	ADDQ    DX, R10
	TAKE(0)
	TAKE(4)
	TAKE(8)
	TAKE(12)
	TAKE(16)
	TAKE(20)
	TAKE(24)
	TAKE(28)
	TESTQ   AX, AX
	JZ      next

more:
	TAKE(32)
	TAKE(36)
	TAKE(40)
	TAKE(44)
	TAKE(48)
	TAKE(52)
	TAKE(56)
	TAKE(60)
	ADDQ  $32, R11
	TESTQ AX, AX
	JNZ   more

next:
	ADDQ $64, BX
	JMP  block

done:
	VZEROUPPER
	MOVQ R10, ret+72(FP)
	RET
