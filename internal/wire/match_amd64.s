#include "go_asm.h"
#include "textflag.h"

// Every load starts inside the document or the template's text, and so ends at most overread bytes past it.
// A value counts only if it ends inside the document.

#define DOC     SI
#define LENGTH  R8
#define HOLE    DI
#define MATCHED R9
#define TOKENS  R10
#define AT      R11
#define START   DX
#define END     BX
#define KIND    R13

#define QUOTES      Y1
#define BACKSLASHES Y2
#define SPACES      Y3
#define ZEROS       Y4
#define NINES       Y5

#define SPLAT(byte, register) \
	MOVL         $byte, AX \
	VMOVD        AX, X0    \
	VPBROADCASTB X0, register

// func matchAVX2(doc []byte, at int, holes []hole, tokens []Token) (matched, end int)
TEXT ·matchAVX2(SB), NOSPLIT, $0-96
	MOVQ doc_base+0(FP), DOC
	MOVQ doc_len+8(FP), LENGTH
	MOVQ at+24(FP), AT
	MOVQ holes_base+32(FP), HOLE
	MOVQ tokens_base+56(FP), TOKENS
	XORL MATCHED, MATCHED
	SPLAT(0x22, QUOTES)
	SPLAT(0x5c, BACKSLASHES)
	SPLAT(0x20, SPACES)
	SPLAT(0x30, ZEROS)
	SPLAT(9, NINES)

hole:
	CMPQ MATCHED, holes_len+40(FP)
	JAE  stop
	MOVQ hole_before(HOLE), AX
	MOVQ hole_before+8(HOLE), CX
	LEAQ (AT)(CX*1), START
	CMPQ START, LENGTH
	JAE  stop
	LEAQ (DOC)(AT*1), BX

before:
	VMOVDQU   (BX), Y0
	VPCMPEQB  (AX), Y0, Y0
	VPMOVMSKB Y0, R12
	NOTL      R12
	CMPQ      CX, $32
	JBE       lastBefore
	TESTL     R12, R12
	JNZ       stop
	ADDQ      $32, AX
	ADDQ      $32, BX
	SUBQ      $32, CX
	JMP       before

lastBefore:
	BZHIL   CX, R12, R12
	JNZ     stop
	MOVBLZX (DOC)(START*1), AX
	CMPL    AX, $0x22
	JE      string
	SUBL    $0x30, AX
	CMPL    AX, $9
	JA      word

	// An integer ends at the first byte that is no digit, unless that starts a fraction or an exponent.
	VMOVDQU   (DOC)(START*1), Y0
	VPSUBB    ZEROS, Y0, Y0
	VPMINUB   NINES, Y0, Y6
	VPCMPEQB  Y6, Y0, Y0
	VPMOVMSKB Y0, CX
	XORL      $-1, CX
	JZ        stop
	TZCNTL    CX, CX
	LEAQ      (START)(CX*1), END
	CMPQ      END, LENGTH
	JAE       stop
	MOVL      $const_Integer, KIND
	MOVBLZX   (DOC)(END*1), R12
	ORL       $0x20, R12
	CMPL      R12, $0x2e            // .
	JE        stop
	CMPL      R12, $0x65            // e
	JE        stop
	TESTL     AX, AX
	JNZ       token
	CMPL      CX, $1                // a zero stands alone
	JNE       stop

token:
	MOVQ  hole_slot(HOLE), AX
	IMULQ $Token__size, AX
	MOVL  START, Token_Start(TOKENS)(AX*1)
	MOVL  END, Token_End(TOKENS)(AX*1)
	MOVB  KIND, Token_Kind(TOKENS)(AX*1)
	MOVQ  END, AT
	ADDQ  $hole__size, HOLE
	INCQ  MATCHED
	JMP   hole

word:
	LEAQ 4(START), END
	CMPQ END, LENGTH
	JAE  stop
	MOVL (DOC)(START*1), AX
	MOVL $const_Null, KIND
	CMPL AX, $0x6c6c756e      // null
	JE   token
	MOVL $const_Bool, KIND
	CMPL AX, $0x65757274      // true
	JE   token
	CMPL AX, $0x736c6166      // fals
	JNE  stop
	CMPB (DOC)(END*1), $0x65  // e
	JNE  stop
	INCQ END
	JMP  token

string:
	MOVL $const_PlainString, KIND
	LEAQ 1(START), END

text:
	// As signed bytes, those outside ASCII are less than a space, like the control characters.
	CMPQ      END, LENGTH
	JAE       stop
	VMOVDQU   (DOC)(END*1), Y0
	VPCMPEQB  QUOTES, Y0, Y6
	VPCMPEQB  BACKSLASHES, Y0, Y7
	VPCMPGTB  Y0, SPACES, Y0
	VPOR      Y6, Y7, Y6
	VPOR      Y6, Y0, Y0
	VPMOVMSKB Y0, CX
	TZCNTL    CX, CX
	LEAQ      (END)(CX*1), END
	JCS       text                  // none of the 32 is special
	INCQ      END
	CMPQ      END, LENGTH
	JAE       stop
	MOVBLZX   -1(DOC)(END*1), AX
	CMPL      AX, $0x22
	JE        token
	CMPL      AX, $0x5c
	JNE       stop
	CMPB      (DOC)(END*1), $0x22   // only an escaped quote is handled here
	JNE       stop
	MOVL      $const_String, KIND
	INCQ      END
	JMP       text

stop:
	VZEROUPPER
	MOVQ MATCHED, matched+80(FP)
	MOVQ AT, end+88(FP)
	RET
