//go:build !purego

#include "textflag.h"

// func all(first *unsafe.Pointer, n int)
TEXT ·all(SB), NOSPLIT, $0-16
	MOVD first+0(FP), R0
	MOVD n+8(FP), R1

next:
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL2KEEP
	SUBS   $1, R1
	BGT    next
	RET
