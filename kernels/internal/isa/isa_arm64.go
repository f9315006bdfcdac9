//go:build !purego

package isa

func vectorLevels() []Level { return []Level{NEON} }
