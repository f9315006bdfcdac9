package matrix_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// inWorld runs f on three ranks, each with a runtime and a column of 1 to 300 that they split.
func inWorld(t *testing.T, f func(t *testing.T, rt *matrix.Runtime, rank int, x *matrix.DenseMatrix[float64])) {
	rankstest.Run(t, 3, func(t *testing.T, g *ranks.Group) {
		world := (*matrix.World)(g)
		rt, err := matrix.Open(matrix.Config{World: world, ShardAbove: 256})
		if err != nil {
			t.Fatal(err)
		}
		defer rt.Close()
		x, err := matrix.FromSlice(300, 1, upTo300(), rt)
		if err != nil {
			t.Fatal(err)
		}
		f(t, rt, world.Rank(), x)
	})
}

func upTo300() (cells []float64) {
	for i := range 300 {
		cells = append(cells, float64(i+1))
	}
	return cells
}

const sumUpTo300 = 300 * 301 / 2

func TestRanksThatMakeDifferentCallsGetAnError(t *testing.T) {
	type column = *matrix.DenseMatrix[float64]
	for name, differ := range map[string]func(rt *matrix.Runtime, x column, odd bool) error{
		"another number": func(_ *matrix.Runtime, x column, odd bool) error {
			return x.Assign(x.Shift(map[bool]float64{true: 1, false: 2}[odd]))
		},
		"a call more": func(_ *matrix.Runtime, x column, odd bool) (err error) {
			if odd {
				_, err = x.Get(0, 0)
			}
			return err
		},
		"other cells": func(rt *matrix.Runtime, _ column, odd bool) error {
			_, err := matrix.FromSlice(1, 1, map[bool][]float64{true: {1}, false: {2}}[odd], rt)
			return err
		},
		"another matrix": func(_ *matrix.Runtime, x column, odd bool) error {
			y, err := x.Shift(1).Eval()
			if odd {
				x = y
			}
			_, other := x.Sum(matrix.All).Value()
			return errors.Join(err, other)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, rt *matrix.Runtime, rank int, x column) {
				err := differ(rt, x, rank == 1)
				_, later := x.Sum(matrix.All).Value()
				if !errors.Is(errors.Join(err, later), matrix.ErrDiverged) || !errors.Is(later, matrix.ErrDiverged) {
					t.Errorf("got %v, and then %v", err, later)
				}
			})
		})
	}
}

func TestARankThatEndsEarlyLeavesNoneWaiting(t *testing.T) {
	rankstest.Run(t, 3, func(t *testing.T, g *ranks.Group) {
		world := (*matrix.World)(g)
		var err error
		if world.Rank() == 2 {
			err = world.Close()
		} else {
			_, err = matrix.Open(matrix.Config{World: world})
		}
		if !errors.Is(err, matrix.ErrDiverged) || !strings.Contains(err.Error(), "rank 2 has ended before the others") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnErrorOfOneRankIsThatOfAllAndTheyGoOn(t *testing.T) {
	inWorld(t, func(t *testing.T, _ *matrix.Runtime, _ int, x *matrix.DenseMatrix[float64]) {
		_, err := x.TakeRows(matrix.Cast[int64](x)).Eval() // whose last position is out of range
		if !errors.Is(err, matrix.ErrRange) {
			t.Errorf("got %v", err)
		}
		if sum, err := x.Sum(matrix.All).Value(); sum != sumUpTo300 || err != nil {
			t.Errorf("afterwards the sum is %v, %v", sum, err)
		}
	})
}

// One rank keeps every clone, one closes them, and one leaves them to the collector.
func TestMessagesDoNotDependOnWhenMatricesAreFreed(t *testing.T) {
	inWorld(t, func(t *testing.T, rt *matrix.Runtime, rank int, x *matrix.DenseMatrix[float64]) {
		var kept []*matrix.DenseMatrix[float64]
		for range 5 {
			clone, err := x.Clone()
			switch rank {
			case 0:
				kept = append(kept, clone)
			case 1:
				err = errors.Join(err, clone.Close())
			default:
				rt.Reclaim()
			}
			if err := errors.Join(err, x.Assign(x.Reverse())); err != nil {
				t.Fatal(err)
			}
		}
		want := upTo300()
		slices.Reverse(want)
		if got, err := x.Values(); !slices.Equal(got, want) || err != nil {
			t.Errorf("got %v, %v", got, err)
		}
		runtime.KeepAlive(kept)
	})
}

func TestWrappedMemoryAndLeasesHaveEveryRanksRows(t *testing.T) {
	inWorld(t, func(t *testing.T, rt *matrix.Runtime, _ int, x *matrix.DenseMatrix[float64]) {
		memory := make([]float64, 300)
		wrapped, err := matrix.Wrap(matrix.Cells[float64]{Rows: 300, Cols: 1, Stride: 1, Data: memory}, rt)
		if err == nil {
			err = errors.Join(wrapped.Assign(x.Shift(0.5).Shift(-0.5)), wrapped.Close())
		}
		if !slices.Equal(memory, upTo300()) || err != nil {
			t.Errorf("the memory has %v, after %v", memory, err)
		}
		host, _ := rt.Context("host")
		lease, err := x.Acquire(host, matrix.Read)
		if err != nil {
			t.Fatal(err)
		}
		defer lease.Release()
		if got := op.Cells[float64](lease.Bytes)[:300]; !slices.Equal(got, upTo300()) {
			t.Errorf("the lease has %v", got)
		}
	})
}

func TestRanksThatAreNotAlikeAreRefused(t *testing.T) {
	rankstest.Run(t, 2, func(t *testing.T, g *ranks.Group) {
		world := (*matrix.World)(g)
		_, err := matrix.Open(matrix.Config{World: world, Device: "host", Unfused: world.Rank() == 1})
		if !errors.Is(err, matrix.ErrDiverged) || !strings.Contains(err.Error(), "the ranks must be alike") {
			t.Errorf("got %v", err)
		}
	})
}
