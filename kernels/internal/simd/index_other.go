//go:build !amd64 || purego

package simd

func assembly(string) Func { return nil }
