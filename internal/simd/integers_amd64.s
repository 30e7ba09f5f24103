#include "textflag.h"

// KEEP appends to the list at DI, which has AX entries, the places of the bits set in BX, counted from Y14. It then
// moves Y14 on by eight, which Y15 holds. R8 is the table of set bits.
#define KEEP \
	VPMOVZXBD (R8)(BX*8), Y2 \
	VPADDD    Y14, Y2, Y2    \
	VMOVDQU   Y2, (DI)(AX*4) \
	POPCNTL   BX, BX         \
	ADDQ      BX, AX         \
	VPADDD    Y15, Y14, Y14

#define BEGIN_KEEPING \
	MOVL         $8, AX        \
	VMOVQ        AX, X15       \
	VPBROADCASTD X15, Y15      \
	VPXOR        Y14, Y14, Y14 \
	XORL         AX, AX

TEXT ·between32AVX2(SB), NOSPLIT, $0-56
	MOVQ out+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ shift+24(FP), AX
	MOVQ most+32(FP), BX
	MOVQ table+40(FP), R8
	VMOVQ AX, X12
	VMOVQ BX, X13
	VPBROADCASTD X12, Y12
	VPBROADCASTD X13, Y13
	BEGIN_KEEPING

loop:
	VMOVDQU (SI), Y0
	VPSUBD Y12, Y0, Y0
	VPCMPGTD Y13, Y0, Y0
	VMOVMSKPS Y0, BX
	XORL $0xff, BX
	KEEP
	ADDQ $32, SI
	SUBQ $8, CX
	JNZ loop
	MOVQ AX, ret+48(FP)
	VZEROUPPER
	RET

TEXT ·between64AVX2(SB), NOSPLIT, $0-56
	MOVQ out+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ shift+24(FP), AX
	MOVQ most+32(FP), BX
	MOVQ table+40(FP), R8
	VMOVQ AX, X12
	VMOVQ BX, X13
	VPBROADCASTQ X12, Y12
	VPBROADCASTQ X13, Y13
	BEGIN_KEEPING

loop:
	VMOVDQU (SI), Y0
	VPSUBQ Y12, Y0, Y0
	VPCMPGTQ Y13, Y0, Y0
	VMOVDQU 32(SI), Y1
	VPSUBQ Y12, Y1, Y1
	VPCMPGTQ Y13, Y1, Y1
	VMOVMSKPD Y0, BX
	VMOVMSKPD Y1, DX
	SHLL $4, DX
	ORL DX, BX
	XORL $0xff, BX
	KEEP
	ADDQ $64, SI
	SUBQ $8, CX
	JNZ loop
	MOVQ AX, ret+48(FP)
	VZEROUPPER
	RET

TEXT ·flaggedAVX2(SB), NOSPLIT, $0-48
	MOVQ out+0(FP), DI
	MOVQ flags+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ flip+24(FP), DX
	MOVQ table+32(FP), R8
	BEGIN_KEEPING

loop:
	VMOVQ (SI), X0
	VPSLLW $7, X0, X0
	VPMOVMSKB X0, BX
	XORL DX, BX
	KEEP
	ADDQ $8, SI
	SUBQ $8, CX
	JNZ loop
	MOVQ AX, ret+40(FP)
	VZEROUPPER
	RET

TEXT ·sum32AVX2(SB), NOSPLIT, $0-24
	MOVQ lanes+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	VPXOR Y0, Y0, Y0

loop:
	VPMOVSXDQ (SI), Y1
	VPMOVSXDQ 16(SI), Y2
	VPADDQ Y1, Y2, Y1
	VPADDQ Y1, Y0, Y0
	ADDQ $32, SI
	SUBQ $8, CX
	JNZ loop
	VMOVDQU Y0, (DI)
	VZEROUPPER
	RET

TEXT ·sum64AVX2(SB), NOSPLIT, $0-24
	MOVQ lanes+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPCMPEQD Y6, Y6, Y6
	VPSLLQ $63, Y6, Y7
	VPSRLQ $32, Y6, Y6

loop:
	VPXOR (SI), Y7, Y2
	VPAND Y6, Y2, Y3
	VPSRLQ $32, Y2, Y2
	VPADDQ Y3, Y0, Y0
	VPADDQ Y2, Y1, Y1
	ADDQ $32, SI
	SUBQ $4, CX
	JNZ loop
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VZEROUPPER
	RET

// COMBINE puts Y0 op Y1 in Y2 for each 32 bytes. A lane has overflowed if left differs in sign from both
// right and Y1. The signs of all such lanes end in AX.
#define COMBINE(op, left, right, signs) \
	XORL    AX, AX          \
	VPXOR   Y7, Y7, Y7      \
loop:                       \
	VMOVDQU (SI)(AX*1), Y0  \
	VMOVDQU (DX)(AX*1), Y1  \
	op      Y1, Y0, Y2      \
	VMOVDQU Y2, (DI)(AX*1)  \
	VPXOR   left, Y1, Y3    \
	VPXOR   left, right, Y4 \
	VPAND   Y3, Y4, Y3      \
	VPOR    Y3, Y7, Y7      \
	ADDQ    $32, AX         \
	CMPQ    AX, CX          \
	JB      loop            \
	signs   Y7, AX          \
	VZEROUPPER

TEXT ·add32AVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ size+24(FP), CX
	COMBINE(VPADDD, Y2, Y0, VMOVMSKPS)
	MOVQ AX, ret+32(FP)
	RET

TEXT ·add64AVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ size+24(FP), CX
	COMBINE(VPADDQ, Y2, Y0, VMOVMSKPD)
	MOVQ AX, ret+32(FP)
	RET

TEXT ·subtract32AVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ size+24(FP), CX
	COMBINE(VPSUBD, Y0, Y2, VMOVMSKPS)
	MOVQ AX, ret+32(FP)
	RET

TEXT ·subtract64AVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ size+24(FP), CX
	COMBINE(VPSUBQ, Y0, Y2, VMOVMSKPD)
	MOVQ AX, ret+32(FP)
	RET
