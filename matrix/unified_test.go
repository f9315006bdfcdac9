package matrix_test

import (
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// unified returns a runtime on a GPU that works on the host's memory. It starts its kernels only
// when it has several dozen or is waited for, so one that the host overtakes gives a wrong cell.
func unified(t *testing.T) rig {
	testenv.Use(t, "vulkan")
	d, err := vulkan.Open(0, vulkan.Options{Unified: true})
	testenv.Opened(t, "vulkan", err, alloc.ErrNoDevice)
	r := newRig(t, matrix.Config{Descriptors: []alloc.IAllocationDescriptor{d}})
	if !d.Info().Unified {
		testenv.Missing(t, "vulkan", "its driver cannot import the host's memory")
	}
	return r
}

func negated(i, j int) float64 { return -pattern(i, j) }

func TestAUnifiedGPUHoldsNoCopy(t *testing.T) {
	r := unified(t)
	const rows, cols = 2000, 300
	x := r.patterned(rows, cols)
	y := must(x.Neg().Eval())
	r.check(y, negated)
	r.must(x.Set(5, 5, 1000))
	r.expect(x.Add(y).Sum(matrix.All), 1000-pattern(5, 5))
	const matrixBytes = 8 * rows * cols
	host, gpu := r.Report().Devices[0], r.last()
	if gpu.Launches == 0 || gpu.BytesIn+gpu.BytesOut > 0 || gpu.LeakedBytes > 0 || gpu.PeakBytes >= matrixBytes || host.LeakedBytes >= 3*matrixBytes {
		t.Errorf("the host has %+v, and the GPU %+v", host, gpu)
	}
}

func TestTheHostKeepsInOrderWithAUnifiedGPU(t *testing.T) {
	for name, overtake := range map[string]func(r rig, x dense){
		"setting a cell": func(r rig, x dense) { r.must(x.Set(1, 1, 99)) },
		"writing all cells": func(r rig, x dense) {
			r.must(x.Access(matrix.Write, func(c matrix.Cells[float64]) error {
				clear(c.Data)
				return nil
			}))
		},
		"reusing the memory": func(r rig, x dense) {
			r.must(x.Close())
			must(matrix.FromFunc(40, 8, func(int, int) float64 { return 7 }, r.Runtime))
		},
		"reusing it as scratch": func(r rig, x dense) {
			r.must(x.Close())
			scratch := must(must(r.Runtime.Context("host")).Scratch(40 * 8 * 8))
			clear(scratch.Bytes)
			scratch.Release()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := unified(t)
			x := r.patterned(40, 8)
			y := must(x.Neg().Eval())
			overtake(r, x)
			r.check(y, negated)
		})
	}
}

func TestMemoryThatAUnifiedGPUIsUsingIsNotGivenBack(t *testing.T) {
	r := unified(t)
	x := r.patterned(500, 300) // which is large enough for a segment of its own
	y := must(x.Neg().Eval())
	r.must(x.Close())
	r.must(r.Trim())
	r.check(y, negated)
}

func TestACloneOfAUnifiedGPUsResultWaitsForIt(t *testing.T) {
	r := unified(t)
	y := must(r.patterned(40, 8).Neg().Eval())
	clone := must(y.Clone())
	r.must(y.Assign(y.Shift(1)))
	r.check(clone, negated)
	r.check(y, func(i, j int) float64 { return 1 - pattern(i, j) })
}
