package simd

import (
	_ "embed"
	"regexp"
	"strings"
	"testing"
)

//go:embed simd_amd64.s
var assemblyText string

// The generator hands out AVX-512's registers once AVX2's are used up, and a
// processor that has them runs the result without complaint.
func TestAVX2KeepsToItsOwnRegisters(t *testing.T) {
	functions := strings.Split(assemblyText, "TEXT ·avx2")[1:]
	if len(functions) == 0 {
		t.Fatal("no function is named for AVX2")
	}
	foreign := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`)
	for _, function := range functions {
		body, _, _ := strings.Cut(function, "TEXT ")
		if register := foreign.FindString(body); register != "" {
			name, _, _ := strings.Cut(body, "(")
			t.Errorf("avx2%s uses %s", name, register)
		}
	}
}
