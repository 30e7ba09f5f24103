#include "textflag.h"

// func candidateAVX2(text *byte, places int, sought *byte, reach int) int
TEXT ·candidateAVX2(SB), NOSPLIT, $0-40
	MOVQ         text+0(FP), SI
	MOVQ         places+8(FP), CX
	MOVQ         sought+16(FP), DI
	MOVQ         reach+24(FP), R9
	MOVQ         R9, R8
	SHRQ         $1, R8
	VPBROADCASTB (DI), Y0
	VPBROADCASTB (DI)(R8*1), Y1
	VPBROADCASTB (DI)(R9*1), Y2
	ADDQ         SI, R8
	ADDQ         SI, R9
	XORQ         AX, AX

next:
	VPCMPEQB  (SI)(AX*1), Y0, Y3
	VPCMPEQB  (R8)(AX*1), Y1, Y4
	VPCMPEQB  (R9)(AX*1), Y2, Y5
	VPAND     Y4, Y3, Y3
	VPAND     Y5, Y3, Y3
	VPMOVMSKB Y3, DX
	TESTL     DX, DX
	JNZ       found
	ADDQ      $32, AX
	CMPQ      AX, CX
	JLT       next
	JMP       done

found:
	BSFL DX, DX
	ADDQ DX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

// WORDS lays the four words from byte `at` of every block out on the stack, a vector for each word.
#define WORDS(at) \
	VMOVDQU     (at+0)(SI), X4;           \
	VMOVDQU     (at+64)(SI), X5;          \
	VMOVDQU     (at+128)(SI), X6;         \
	VMOVDQU     (at+192)(SI), X7;         \
	VINSERTI128 $1, (at+256)(SI), Y4, Y4; \
	VINSERTI128 $1, (at+320)(SI), Y5, Y5; \
	VINSERTI128 $1, (at+384)(SI), Y6, Y6; \
	VINSERTI128 $1, (at+448)(SI), Y7, Y7; \
	VPUNPCKLDQ  Y5, Y4, Y8;               \
	VPUNPCKHDQ  Y5, Y4, Y9;               \
	VPUNPCKLDQ  Y7, Y6, Y10;              \
	VPUNPCKHDQ  Y7, Y6, Y11;              \
	VPUNPCKLQDQ Y10, Y8, Y4;              \
	VPUNPCKHQDQ Y10, Y8, Y5;              \
	VPUNPCKLQDQ Y11, Y9, Y6;              \
	VPUNPCKHQDQ Y11, Y9, Y7;              \
	VMOVDQU     Y4, (8*at+0)(SP);         \
	VMOVDQU     Y5, (8*at+32)(SP);        \
	VMOVDQU     Y6, (8*at+64)(SP);        \
	VMOVDQU     Y7, (8*at+96)(SP)

// Each round's function leaves its result in Y4. Y15 is all ones.
#define F(b, c, d) VPXOR c, d, Y4; VPAND b, Y4, Y4; VPXOR d, Y4, Y4
#define G(b, c, d) VPANDN c, d, Y5; VPAND b, d, Y4; VPOR Y5, Y4, Y4
#define H(b, c, d) VPXOR c, d, Y4; VPXOR b, Y4, Y4
#define I(b, c, d) VPXOR Y15, d, Y4; VPOR b, Y4, Y4; VPXOR c, Y4, Y4

// STEP takes the next sine from DX, and the word at offset BX, which moves on by `stride` words.
#define STEP(a, b, shift, stride) \
	VPBROADCASTD (DX), Y6;           \
	VPADDD       (R8)(BX*1), Y6, Y6; \
	VPADDD       Y6, a, a;           \
	VPADDD       Y4, a, a;           \
	VPSLLD       $shift, a, Y6;      \
	VPSRLD       $(32-shift), a, a;  \
	VPADDD       b, Y6, Y6;          \
	VPADDD       Y6, a, a;           \
	ADDQ         $4, DX;             \
	ADDQ         $(32*stride), BX;   \
	ANDQ         $(32*15), BX

// ROUND is sixteen steps, from the word numbered `first`.
#define ROUND(again, mix, first, stride, s1, s2, s3, s4) \
	MOVQ $(32*first), BX;     \
	MOVQ $4, CX;              \
again:                      \
	mix(Y1, Y2, Y3);          \
	STEP(Y0, Y1, s1, stride); \
	mix(Y0, Y1, Y2);          \
	STEP(Y3, Y0, s2, stride); \
	mix(Y3, Y0, Y1);          \
	STEP(Y2, Y3, s3, stride); \
	mix(Y2, Y3, Y0);          \
	STEP(Y1, Y2, s4, stride); \
	DECQ CX;                  \
	JNZ  again

// func md5AVX2(state *[4][md5Lanes]uint32, blocks *[md5Lanes][64]byte, sines *[64]uint32)
TEXT ·md5AVX2(SB), NOSPLIT, $512-24
	MOVQ state+0(FP), DI
	MOVQ blocks+8(FP), SI
	MOVQ sines+16(FP), DX
	MOVQ SP, R8
	WORDS(0)
	WORDS(16)
	WORDS(32)
	WORDS(48)
	VPCMPEQD Y15, Y15, Y15
	VMOVDQU  (DI), Y0
	VMOVDQU  32(DI), Y1
	VMOVDQU  64(DI), Y2
	VMOVDQU  96(DI), Y3
	ROUND(roundF, F, 0, 1, 7, 12, 17, 22)
	ROUND(roundG, G, 1, 5, 5, 9, 14, 20)
	ROUND(roundH, H, 5, 3, 4, 11, 16, 23)
	ROUND(roundI, I, 0, 7, 6, 10, 15, 21)
	VPADDD   (DI), Y0, Y0
	VPADDD   32(DI), Y1, Y1
	VPADDD   64(DI), Y2, Y2
	VPADDD   96(DI), Y3, Y3
	VMOVDQU  Y0, (DI)
	VMOVDQU  Y1, 32(DI)
	VMOVDQU  Y2, 64(DI)
	VMOVDQU  Y3, 96(DI)
	VZEROUPPER
	RET
