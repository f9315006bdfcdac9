//go:build !purego

#include "textflag.h"

// func all(first *unsafe.Pointer, n int)
TEXT ·all(SB), NOSPLIT, $0-16
	MOVQ first+0(FP), AX
	MOVQ n+8(FP), CX

next:
	MOVQ       (AX), DX
	PREFETCHT1 (DX)
	ADDQ       $8, AX
	DECQ       CX
	JG         next
	RET
