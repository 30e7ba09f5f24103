#include "go_asm.h"
#include "textflag.h"

DATA counting<>+0(SB)/8, $0x0706050403020100
GLOBL counting<>(SB), RODATA|NOPTR, $8

// BEGIN takes the sequence in AX and the recipe in BX. It leaves the fields in SI, their width in DX, the places of the
// later halves in R9 to R11, and the shuffles and shifts in Y8 to Y11.
#define BEGIN \
	MOVQ    Sequence_fields(AX), SI;     \
	MOVBQZX Sequence_width(AX), DX;      \
	MOVQ    (recipe_starts+8)(BX), R9;   \
	MOVQ    (recipe_starts+16)(BX), R10; \
	MOVQ    (recipe_starts+24)(BX), R11; \
	VMOVDQU recipe_shuffles(BX), Y8;     \
	VMOVDQU recipe_shifts(BX), Y9;       \
	VMOVDQU (recipe_shuffles+32)(BX), Y10; \
	VMOVDQU (recipe_shifts+32)(BX), Y11

// WIDE leaves the eight fields at SI in Y0 and Y1, given the mask in Y12.
#define WIDE \
	PREFETCHT0  512(SI);                  \
	VMOVDQU     (SI), X0;                 \
	VINSERTI128 $1, (SI)(R9*1), Y0, Y0;   \
	VMOVDQU     (SI)(R10*1), X1;          \
	VINSERTI128 $1, (SI)(R11*1), Y1, Y1;  \
	VPSHUFB     Y8, Y0, Y0;               \
	VPSHUFB     Y10, Y1, Y1;              \
	VPSRLVQ     Y9, Y0, Y0;               \
	VPSRLVQ     Y11, Y1, Y1;              \
	VPAND       Y12, Y0, Y0;              \
	VPAND       Y12, Y1, Y1

// STORE adds the base in Y13 to Y0 and Y1, stores them, and counts the group off.
#define STORE \
	VPADDQ  Y13, Y0, Y0; \
	VPADDQ  Y13, Y1, Y1; \
	VMOVDQU Y0, (DI);    \
	VMOVDQU Y1, 32(DI);  \
	ADDQ    DX, SI;      \
	ADDQ    $64, DI;     \
	DECQ    CX

// func unpackNarrowAVX2(dst unsafe.Pointer, groups int, s *Sequence, r *recipe)
TEXT ·unpackNarrowAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ groups+8(FP), CX
	MOVQ s+16(FP), AX
	MOVQ r+24(FP), BX
	BEGIN
	VPBROADCASTD Sequence_mask(AX), Y12
	VPBROADCASTD Sequence_base(AX), Y13
	VPBROADCASTD Sequence_slope(AX), Y7
	VPMOVZXBD    counting<>(SB), Y5
	VPMULLD      Y7, Y5, Y5             // the line at each lane
	VPSLLD       $3, Y7, Y7             // and its step

group:
	PREFETCHT0  512(SI)
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(R9*1), Y0, Y0
	VPSHUFB     Y8, Y0, Y0
	VPSRLVD     Y9, Y0, Y0
	VPAND       Y12, Y0, Y0
	VPSRLD      $const_slopeBits, Y5, Y2
	VPADDD      Y7, Y5, Y5
	VPADDD      Y13, Y0, Y0
	VPADDD      Y2, Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        DX, SI
	ADDQ        $32, DI
	DECQ        CX
	JNZ         group
	VZEROUPPER
	RET

// func unpackWideAVX2(dst unsafe.Pointer, groups int, s *Sequence, r *recipe)
TEXT ·unpackWideAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ groups+8(FP), CX
	MOVQ s+16(FP), AX
	MOVQ r+24(FP), BX
	BEGIN
	VPBROADCASTQ Sequence_mask(AX), Y12
	VPBROADCASTQ Sequence_base(AX), Y13

group:
	WIDE
	STORE
	JNZ group
	VZEROUPPER
	RET

// func unpackScaledAVX2(dst unsafe.Pointer, groups int, s *Sequence, r *recipe)
TEXT ·unpackScaledAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ groups+8(FP), CX
	MOVQ s+16(FP), AX
	MOVQ r+24(FP), BX
	BEGIN
	VPBROADCASTQ Sequence_mask(AX), Y12
	VPBROADCASTQ Sequence_base(AX), Y13
	VPBROADCASTD Sequence_factor(AX), Y4
	VPBROADCASTQ Sequence_slope(AX), Y7
	VPXOR        Y0, Y0, Y0
	VPBLENDD     $0xcc, Y7, Y0, Y5       // the line at each lane: 0, 1, 0, 1 times the slope,
	VPADDQ       Y7, Y7, Y7
	VPBLENDD     $0xf0, Y7, Y0, Y0       // plus 0, 0, 2, 2 times
	VPADDQ       Y0, Y5, Y5
	VPADDQ       Y7, Y7, Y7              // its step from one register to the next

group:
	WIDE
	VPMULUDQ Y4, Y0, Y0
	VPMULUDQ Y4, Y1, Y1
	VPSRLQ   $const_slopeBits, Y5, Y2
	VPADDQ   Y7, Y5, Y5
	VPSRLQ   $const_slopeBits, Y5, Y3
	VPADDQ   Y7, Y5, Y5
	VPADDQ   Y2, Y0, Y0
	VPADDQ   Y3, Y1, Y1
	STORE
	JNZ      group
	VZEROUPPER
	RET
