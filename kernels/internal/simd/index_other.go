//go:build !(amd64 || arm64) || purego

package simd

var index [0]entry
