//go:build !purego

package isa

import "golang.org/x/sys/cpu"

func vectorLevels() []Level {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI2:
		return nil
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return []Level{AVX2}
	default:
		return []Level{AVX2, AVX512}
	}
}
