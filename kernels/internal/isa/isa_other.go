//go:build !(amd64 || arm64) || purego

package isa

func vectorLevels() []Level { return nil }
