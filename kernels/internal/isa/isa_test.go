package isa

import "testing"

func TestEnvironmentCapsBest(t *testing.T) {
	levels := Levels()
	top := levels[len(levels)-1]
	for name, want := range map[string]Level{
		"":         top,
		"unknown":  top,
		"portable": Portable,
		"avx2":     min(AVX2, top),
		"AVX2":     min(AVX2, top),
		"avx512":   top,
	} {
		t.Setenv("DAPHNE_SIMD", name)
		if got := Best(); got != want {
			t.Errorf("DAPHNE_SIMD=%q: got %v, want %v", name, got, want)
		}
		if got := len(Levels()); got != int(top)+1 {
			t.Errorf("DAPHNE_SIMD=%q: got %d levels, want %d", name, got, top+1)
		}
	}
}
