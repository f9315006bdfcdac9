//go:build !linux && !darwin

package isa

func secondCacheBytes() int { return 0 }
