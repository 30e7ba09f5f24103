#include "go_asm.h"
#include "textflag.h"

// PUT writes at DI the symbol of the code in the low bits of AX, and moves both on.
#define PUT \
	MOVL    AX, R8;                      \
	SHRQ    $const_codeBits, AX;         \
	ANDL    $(const_codes-1), R8;        \
	MOVQ    Table_words(BX)(R8*8), R9;   \
	MOVBLZX Table_lengths(BX)(R8*1), R8; \
	MOVQ    R9, (DI);                    \
	ADDQ    R8, DI

// func decodeAMD64(dst *byte, t *Table, stored *byte, skip, n int) int
TEXT ·decodeAMD64(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ t+8(FP), BX
	MOVQ stored+16(FP), SI
	MOVQ skip+24(FP), CX
	MOVQ n+32(FP), DX

four:
	MOVQ (SI), AX
	SHRQ CX, AX
	SUBQ $4, DX
	JLT  rest
	PUT
	PUT
	PUT
	PUT
	ADDQ $6, SI
	JMP  four

rest:
	ADDQ $4, DX
	JZ   done

one:
	PUT
	DECQ DX
	JNZ  one

done:
	SUBQ dst+0(FP), DI
	MOVQ DI, ret+40(FP)
	RET
