//go:build !amd64 || purego

package isa

func highest() Level { return Portable }
