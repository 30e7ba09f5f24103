#include "go_asm.h"
#include "textflag.h"

// SUM leaves the sum of the eight floats of Y0 in X0.
#define SUM \
	VEXTRACTF128 $1, Y0, X1; \
	VADDPS       X1, X0, X0; \
	VMOVHLPS     X0, X0, X1; \
	VADDPS       X1, X0, X0; \
	VMOVSHDUP    X0, X1;     \
	VADDSS       X1, X0, X0

// APART adds to sum the squared differences of eight floats at SI and DI.
#define APART(offset, sum) \
	VMOVUPS     offset(SI), Y4;     \
	VSUBPS      offset(DI), Y4, Y4; \
	VFMADD231PS Y4, Y4, sum

// LINES prefetches every cache line of the size bytes at SI. It changes SI and DI.
#define LINES(size, loop) \
	LEAQ (SI)(size*1), DI; \
	ANDQ $-64, SI;         \
loop:                      \
	PREFETCHT0 (SI);       \
	ADDQ $64, SI;          \
	CMPQ SI, DI;           \
	JB   loop

// func prefetch(start unsafe.Pointer, size int)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), SI
	MOVQ size+8(FP), CX
	LINES(CX, line)
	RET

// func squaredL2AVX2(a, b []float32) float32
TEXT ·squaredL2AVX2(SB), NOSPLIT, $0-52
	MOVQ   a_base+0(FP), SI
	MOVQ   a_len+8(FP), CX
	MOVQ   b_base+24(FP), DI
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3

by32:
	CMPQ CX, $32
	JB   by8
	APART(0, Y0)
	APART(32, Y1)
	APART(64, Y2)
	APART(96, Y3)
	ADDQ $128, SI
	ADDQ $128, DI
	SUBQ $32, CX
	JMP  by32

by8:
	CMPQ CX, $8
	JB   sum
	APART(0, Y0)
	ADDQ $32, SI
	ADDQ $32, DI
	SUBQ $8, CX
	JMP  by8

sum:
	VADDPS Y1, Y0, Y0
	VADDPS Y3, Y2, Y2
	VADDPS Y2, Y0, Y0
	SUM

by1:
	DECQ        CX
	JS          done
	VMOVSS      (SI)(CX*4), X4
	VSUBSS      (DI)(CX*4), X4, X4
	VFMADD231SS X4, X4, X0
	JMP         by1

done:
	VZEROUPPER
	MOVSS X0, ret+48(FP)
	RET

// func widenAVX2(dst []float32, src []int8)
TEXT ·widenAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX

next:
	SUBQ      $8, CX
	JS        done
	VPMOVSXBD (SI)(CX*1), Y0
	VCVTDQ2PS Y0, Y0
	VMOVUPS   Y0, (DI)(CX*4)
	JMP       next

done:
	VZEROUPPER
	RET

// SIGNS sets a register to eight floats, 1 or -1, from the bytes of a constant.
#define SIGNS(bytes, y) \
	MOVQ      $bytes, AX; \
	VMOVQ     AX, X0;     \
	VPMOVSXBD X0, y;      \
	VCVTDQ2PS y, y

// WITHIN loads eight values times their factors, and does the three steps that stay within a register.
#define WITHIN(offset, y) \
	VMOVUPS     offset(DI), y;    \
	VMULPS      offset(SI), y, y; \
	VPERMILPS   $0xb1, y, Y8;     \
	VFMADD213PS Y8, Y9, y;        \
	VPERMILPS   $0x4e, y, Y8;     \
	VFMADD213PS Y8, Y10, y;       \
	VPERM2F128  $1, y, y, Y8;     \
	VFMADD213PS Y8, Y11, y

// ACROSS replaces two registers by their sum and their difference.
#define ACROSS(a, b) \
	VSUBPS  b, a, Y8; \
	VADDPS  b, a, a;  \
	VMOVAPS Y8, b

// func hadamardAVX2(x, factors []float32)
TEXT ·hadamardAVX2(SB), NOSPLIT, $0-48
	MOVQ x_base+0(FP), DI
	MOVQ x_len+8(FP), CX
	MOVQ factors_base+24(FP), SI
	SIGNS(0xff01ff01ff01ff01, Y9)
	SIGNS(0xffff0101ffff0101, Y10)
	SIGNS(0xffffffff01010101, Y11)

block:
	SUBQ    $64, CX
	JS      done
	WITHIN(0, Y0)
	WITHIN(32, Y1)
	WITHIN(64, Y2)
	WITHIN(96, Y3)
	WITHIN(128, Y4)
	WITHIN(160, Y5)
	WITHIN(192, Y6)
	WITHIN(224, Y7)
	ACROSS(Y0, Y1)
	ACROSS(Y2, Y3)
	ACROSS(Y4, Y5)
	ACROSS(Y6, Y7)
	ACROSS(Y0, Y2)
	ACROSS(Y1, Y3)
	ACROSS(Y4, Y6)
	ACROSS(Y5, Y7)
	ACROSS(Y0, Y4)
	ACROSS(Y1, Y5)
	ACROSS(Y2, Y6)
	ACROSS(Y3, Y7)
	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VMOVUPS Y3, 96(DI)
	VMOVUPS Y4, 128(DI)
	VMOVUPS Y5, 160(DI)
	VMOVUPS Y6, 192(DI)
	VMOVUPS Y7, 224(DI)
	ADDQ    $256, DI
	ADDQ    $256, SI
	JMP     block

done:
	VZEROUPPER
	RET

// FIELD adds to the 16-bit sums in Y3 the products of the query at DI and the fields of Y2 that mask keeps.
#define FIELD(shift, offset, mask) \
	VPSRLW     $shift, Y2, Y4;     \
	VPAND      mask, Y4, Y4;       \
	VPMADDUBSW offset(DI), Y4, Y4; \
	VPADDW     Y4, Y3, Y3

// FIRST loads a block into Y2, and starts the sums of FIELD with its lowest fields.
#define FIRST(mask) \
	VMOVDQU    (SI), Y2;     \
	VPAND      mask, Y2, Y3; \
	VPMADDUBSW (DI), Y3, Y3

// BYTES adds to sum the products of eight int8 at SI and eight floats at DI.
#define BYTES(code, query, sum) \
	VPMOVSXBD   code(SI), Y4; \
	VCVTDQ2PS   Y4, Y4;       \
	VFMADD231PS query(DI), Y4, sum

// NEXT moves to the next block of the code and of the query, and repeats a loop if there is one.
#define NEXT(code, query, loop) \
	ADDQ $code, SI;  \
	ADDQ $query, DI; \
	CMPQ SI, DX;     \
	JB   loop

// SPLAT fills a register with copies of 32 bits.
#define SPLAT(bits, y) \
	MOVL         $bits, BX; \
	VMOVD        BX, X0;    \
	VPBROADCASTD X0, y

// func scoreAVX2(s *Scorer, scores []float32, ids []uint32, ahead int)
//
// R12 is the place in ids of the record to prefetch, and R13, which starts below 0, that of the one to score. BX is
// that record and DX its end. SI runs over its code and DI over the query.
TEXT ·scoreAVX2(SB), NOSPLIT, $0-64
	MOVQ    s+0(FP), AX
	MOVQ    scores_base+8(FP), R8
	MOVQ    ids_base+32(FP), R9
	MOVQ    ids_len+40(FP), R10
	MOVQ    Scorer_Stride(AX), R11
	MOVBLZX Scorer_Format(AX), CX
	XORL    R12, R12
	MOVQ    ahead+56(FP), R13
	CMPQ    R13, R10
	CMOVQGT R10, R13
	NEGQ    R13
	SPLAT(0x0f0f0f0f, Y8)
	SPLAT(0x01010101, Y9)
	SPLAT(0x00010001, Y10)

record:
	CMPQ  R12, R10
	JAE   prefetched
	MOVL  (R9)(R12*4), SI
	INCQ  R12
	IMULQ R11, SI
	ADDQ  Scorer_Records(AX), SI
	LINES(R11, line)
	TESTQ R13, R13
	JS    advance

prefetched:
	MOVL   (R9)(R13*4), BX
	IMULQ  R11, BX
	ADDQ   Scorer_Records(AX), BX
	LEAQ   (BX)(R11*1), DX
	LEAQ   const_HeaderSize(BX), SI
	MOVQ   Scorer_Query(AX), DI
	VXORPS Y0, Y0, Y0
	CMPL   CX, $const_Nibbles
	JNE    others

nibbles:
	FIRST(Y8)
	FIELD(4, 32, Y8)
	VPMADDWD Y10, Y3, Y3
	VPADDD   Y3, Y0, Y0
	NEXT(32, 64, nibbles)

integers:
	VCVTDQ2PS Y0, Y0

sum:
	SUM
	MOVQ        Scorer_Bias(AX), SI
	VMOVSS      (BX)(SI*4), X1
	VADDSS      Scorer_Offset(AX), X1, X1
	VMULSS      Scorer_Factor(AX), X0, X0
	VADDSS      Scorer_Shift(AX), X0, X0
	VFMADD231SS (BX), X0, X1
	VMOVSS      X1, (R8)(R13*4)

advance:
	INCQ R13
	CMPQ R13, R10
	JL   record
	VZEROUPPER
	RET

others:
	JB     bits
	VXORPS Y1, Y1, Y1
	CMPL   CX, $const_Halves
	JB     bytes
	JE     halves
	CMPL   CX, $const_Floats
	JE     floats

apart:
	APART(0, Y0)
	APART(32, Y1)
	NEXT(64, 64, apart)

both:
	VADDPS Y1, Y0, Y0
	JMP    sum

floats:
	VMOVUPS     (SI), Y2
	VMOVUPS     32(SI), Y3
	VFMADD231PS (DI), Y2, Y0
	VFMADD231PS 32(DI), Y3, Y1
	NEXT(64, 64, floats)
	JMP         both

halves:
	VCVTPH2PS   (SI), Y2
	VCVTPH2PS   16(SI), Y3
	VFMADD231PS (DI), Y2, Y0
	VFMADD231PS 32(DI), Y3, Y1
	NEXT(32, 64, halves)
	JMP         both

bytes:
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3

bytesBlock:
	BYTES(0, 0, Y0)
	BYTES(8, 32, Y1)
	BYTES(16, 64, Y2)
	BYTES(24, 96, Y3)
	NEXT(32, 128, bytesBlock)
	VADDPS Y2, Y0, Y0
	VADDPS Y3, Y1, Y1
	JMP    both

bits:
	FIRST(Y9)
	FIELD(1, 32, Y9)
	FIELD(2, 64, Y9)
	FIELD(3, 96, Y9)
	FIELD(4, 128, Y9)
	FIELD(5, 160, Y9)
	FIELD(6, 192, Y9)
	FIELD(7, 224, Y9)
	VPMADDWD Y10, Y3, Y3
	VPADDD   Y3, Y0, Y0
	NEXT(32, 256, bits)
	JMP      integers
