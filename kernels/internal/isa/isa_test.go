package isa

import "testing"

func TestEnvironmentCapsBest(t *testing.T) {
	levels := Levels()
	top := levels[len(levels)-1]
	for name, want := range map[string]Level{
		"":         top,
		"unknown":  top,
		"portable": Portable,
		"avx2":     top.Narrow(),
		"AVX2":     top.Narrow(),
		"avx512":   top,
		"neon":     top,
	} {
		t.Setenv("DAPHNE_SIMD", name)
		if got := Best(); got != want {
			t.Errorf("DAPHNE_SIMD=%q: got %v, want %v", name, got, want)
		}
		if got := len(Levels()); got != len(levels) {
			t.Errorf("DAPHNE_SIMD=%q: got %d levels, want %d", name, got, len(levels))
		}
	}
}
