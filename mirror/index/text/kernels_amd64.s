#include "textflag.h"

DATA lanes<>+0(SB)/8, $0x0000000100000000
DATA lanes<>+8(SB)/8, $0x0000000300000002
DATA lanes<>+16(SB)/8, $0x0000000500000004
DATA lanes<>+24(SB)/8, $0x0000000700000006
GLOBL lanes<>(SB), RODATA|NOPTR, $32

#define SPREAD(register, half, whole) \
	VMOVD register, half; \
	VPBROADCASTD half, whole

// Eight numbers take width bytes. Each half of a vector loads the bytes of four, and shuffles them into its lanes.
TEXT ·unpackVectors(SB), NOSPLIT, $0-32
	MOVQ from_pointer+0(FP), SI
	MOVL width+8(FP), CX
	MOVL base+12(FP), AX
	MOVQ to+16(FP), DI
	MOVQ n+24(FP), R8
	SPREAD(AX, X7, Y7)
	MOVL $1, AX
	SHLL CX, AX
	DECL AX
	SPREAD(AX, X6, Y6)             // the mask
	SPREAD(CX, X0, Y0)
	VPMULLD lanes<>(SB), Y0, Y0    // the first bit of each number
	VPSLLD $29, Y0, Y5
	VPSRLD $29, Y5, Y5             // its place in its byte
	VPSRLD $3, Y0, Y0
	VPSHUFD $0, Y0, Y1
	VPSUBD Y1, Y0, Y0              // that byte, from the first of its half
	MOVL $0x01010101, AX
	SPREAD(AX, X1, Y1)
	VPMULLD Y1, Y0, Y0
	MOVL $0x03020100, AX
	SPREAD(AX, X1, Y1)
	VPADDD Y1, Y0, Y4              // the shuffle
	MOVL CX, DX
	SHRL $1, DX

next:
	VMOVDQU (SI), X0
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0
	VPSHUFB Y4, Y0, Y0
	VPSRLVD Y5, Y0, Y0
	VPAND Y6, Y0, Y0
	VPADDD Y7, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ CX, SI
	ADDQ $32, DI
	SUBQ $8, R8
	JG next
	VZEROUPPER
	RET

// LESS sets a register to the number of 32 rows of the block that are less than Y0.
#define LESS(offset, count) \
	VPCMPGTD offset+0(SI), Y0, Y1; \
	VPCMPGTD offset+32(SI), Y0, Y2; \
	VPCMPGTD offset+64(SI), Y0, Y3; \
	VPCMPGTD offset+96(SI), Y0, Y4; \
	VPACKSSDW Y1, Y2, Y1; \
	VPACKSSDW Y3, Y4, Y3; \
	VPACKSSWB Y1, Y3, Y1; \
	VPMOVMSKB Y1, count; \
	POPCNTL count, count

TEXT ·rankVectors(SB), NOSPLIT, $0-32
	MOVQ block+0(FP), SI
	MOVQ rows+8(FP), R8
	MOVQ n+16(FP), CX
	MOVQ ranks+24(FP), DI

next:
	VPBROADCASTD (R8), Y0
	LESS(0, AX)
	LESS(128, BX)
	ADDL BX, AX
	MOVL AX, (DI)
	ADDQ $4, R8
	ADDQ $4, DI
	DECQ CX
	JG next
	VZEROUPPER
	RET

TEXT ·scoreVectors(SB), NOSPLIT, $0-56
	MOVQ to+0(FP), DI
	MOVQ repeats+8(FP), SI
	MOVQ lengths_pointer+16(FP), R8
	MOVL first+24(FP), AX
	SPREAD(AX, X13, Y13)
	VBROADCASTSS weight+28(FP), Y8
	VBROADCASTSS s+32(FP), Y9
	VBROADCASTSS base+36(FP), Y10
	VBROADCASTSS floor+40(FP), Y11
	VPCMPEQD Y12, Y12, Y12         // -1
	VPSRLD $16, Y12, Y7
	XORQ DX, DX
	XORQ CX, CX

next:
	VMOVDQU (DI)(CX*4), Y0
	VPSUBD Y13, Y0, Y0
	VMOVDQA Y12, Y1
	VPXOR Y2, Y2, Y2
	VPGATHERDD Y1, (R8)(Y0*2), Y2
	VPAND Y7, Y2, Y2
	VCVTDQ2PS Y2, Y2
	VMULPS Y9, Y2, Y2
	VADDPS Y10, Y2, Y2             // the norm
	VMOVDQU 4(SI)(CX*4), Y3
	VPSUBD (SI)(CX*4), Y3, Y3
	VPSUBD Y12, Y3, Y3
	VCVTDQ2PS Y3, Y3               // the frequency
	VADDPS Y3, Y2, Y2
	VMULPS Y8, Y3, Y3
	VDIVPS Y2, Y3, Y3
	VMOVUPS Y3, 256(DI)(CX*4)
	VCMPPS $0x0d, Y11, Y3, Y3
	VMOVMSKPS Y3, AX
	SHLQ CX, AX
	ORQ AX, DX
	ADDQ $8, CX
	CMPQ CX, $64
	JL next
	MOVQ DX, ret+48(FP)
	VZEROUPPER
	RET
