//go:build !linux

package mpi

// UCX and the binding of ranks to cores are Linux's alone.

func keepSignals() (restore func()) { return func() {} }

func claimCores() []int { return nil }
