package matrix_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/matrix"
)

func ExampleFactors() {
	a := must(matrix.FromRows([][]float64{{2, 1}, {4, 4}}))
	f := must(a.FactorLU())
	defer f.Close()
	for _, cells := range [][]float64{{3, 8}, {1, 0}} {
		b := must(matrix.FromSlice(2, 1, cells))
		fmt.Println(must(must(f.Solve(b)).Values()))
	}
	fmt.Println(must(f.Det()))
	// Output:
	// [1 1]
	// [1 -1]
	// 4
}

func dominant[T float](r rig, n int, changes map[[2]int]float64) matrix.Expr[T] {
	return dominantMatrix[T](r, n, changes).Expr
}

// dominantMatrix returns a symmetric, positive definite matrix, in which some cells may be changed.
func dominantMatrix[T float](r rig, n int, changes map[[2]int]float64) *matrix.DenseMatrix[T] {
	return must(matrix.FromFunc(n, n, func(i, j int) T {
		if x, changed := changes[[2]int{i, j}]; changed {
			return T(x)
		}
		return T(pattern(min(i, j), max(i, j)) + 8*float64(n)*truth(i == j))
	}, r.Runtime))
}

func errorOf[V any](_ V, err error) error            { return err }
func errorOfTwo[V any](_, _ V, err error) error      { return err }
func errorOfThree[V any](_, _, _ V, err error) error { return err }

// factorisations returns every way to factorise a square matrix.
func factorisations[T float]() map[string]func(matrix.Expr[T]) error {
	return map[string]func(matrix.Expr[T]) error{
		"Solve":          func(x matrix.Expr[T]) error { return errorOf(x.Solve(x.Cols(0, 1))) },
		"SolveLower":     func(x matrix.Expr[T]) error { return errorOf(x.SolveLower(x.Cols(0, 1))) },
		"LeastSquares":   func(x matrix.Expr[T]) error { return errorOf(x.LeastSquares(x.Cols(0, 1))) },
		"Det":            func(x matrix.Expr[T]) error { return errorOf(x.Det()) },
		"Cholesky":       func(x matrix.Expr[T]) error { return errorOf(x.Cholesky()) },
		"QR":             func(x matrix.Expr[T]) error { return errorOfTwo(x.QR()) },
		"EigenSym":       func(x matrix.Expr[T]) error { return errorOfTwo(x.EigenSym()) },
		"EigenvaluesSym": func(x matrix.Expr[T]) error { return errorOf(x.EigenvaluesSym()) },
		"SVD":            func(x matrix.Expr[T]) error { return errorOfThree(x.SVD()) },
		"SingularValues": func(x matrix.Expr[T]) error { return errorOf(x.SingularValues()) },
	}
}

func (r rig) fails(what string, err, want error, text string) {
	r.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		r.Errorf("%s: got %v, want %q and %q", what, err, want, text)
	}
}

func checkFlaws[T float](r rig, n int) {
	last := n - 1
	in := fmt.Sprintf(" of %d %T", n, T(0))
	for name, factorise := range factorisations[T]() {
		r.fails(name+in+" with NaN", factorise(dominant[T](r, n, map[[2]int]float64{{last, 1}: math.NaN()})), matrix.ErrDomain, "not finite")
		r.fails(name+in+" with Inf", factorise(dominant[T](r, n, map[[2]int]float64{{1, 1}: math.Inf(-1)})), matrix.ErrDomain, "not finite")
	}
	skew := dominant[T](r, n, map[[2]int]float64{{last, 1}: 40})
	r.fails("Cholesky"+in, errorOf(skew.Cholesky()), matrix.ErrDomain, fmt.Sprintf("not symmetric, and so outside the domain: [%d, 1]", last))
	r.fails("EigenSym"+in, errorOfTwo(skew.EigenSym()), matrix.ErrDomain, "not symmetric")

	hollow := dominant[T](r, n, map[[2]int]float64{{last, last}: 0})
	r.fails("Cholesky"+in, errorOf(hollow.Cholesky()), matrix.ErrDomain, "not positive definite")
	r.fails("SolveUpper"+in, errorOf(hollow.SolveUpper(hollow)), matrix.ErrSingular, "singular")

	// A column of zeros gives a pivot of exactly 0, and a repeated one at most a tiny pivot.
	good := dominant[T](r, n, nil)
	for _, factor := range []T{0, 1} {
		singular := must(good.Cols(0, last).Augment(good.Cols(0, 1).Scale(factor)))
		r.fails("Solve"+in, errorOf(singular.Solve(good)), matrix.ErrSingular, "singular")
		r.fails("LeastSquares"+in, errorOf(singular.LeastSquares(good)), matrix.ErrSingular, "singular")
		r.fails("kept LU"+in, errorOf(must(singular.FactorLU()).Solve(good)), matrix.ErrSingular, "singular")
	}
	r.must(errorOf(good.Solve(good)))
}

func TestFlawsOfAMatrixAreNamed(t *testing.T) {
	onAll(t, func(r rig) {
		checkFlaws[float32](r, 3)
		checkFlaws[float64](r, 5)
		if r.fake == nil {
			checkFlaws[float32](r, 70)
		}
		if !r.isSlow() {
			checkFlaws[float64](r, 300)
		}
	})
}

// checkDependentColumns fits an intercept beside a column for each group. Those add up to the
// intercept exactly, but QR leaves rounding errors where R should have a 0.
func checkDependentColumns[T float](r rig, rows, groups int) {
	in := fmt.Sprintf(" of %d rows of %T", rows, T(0))
	a := must(matrix.FromFunc(rows, 1+groups, func(i, j int) T { return T(truth(j == 0 || j == 1+i%groups)) }, r.Runtime))
	b := matrix.Full[T](rows, 1, 1)
	r.fails("LeastSquares"+in, errorOf(a.LeastSquares(b)), matrix.ErrSingular, "singular")
	r.fails("wide LeastSquares"+in, errorOf(a.Transpose().LeastSquares(b.Rows(0, 1+groups))), matrix.ErrSingular, "singular")
	r.fails("kept QR"+in, errorOf(must(a.FactorQR()).Solve(b)), matrix.ErrSingular, "singular")
	r.must(errorOf(a.Cols(0, groups).LeastSquares(b)))
}

func TestColumnsThatDependOnEachOtherAreSingular(t *testing.T) {
	onAll(t, func(r rig) {
		checkDependentColumns[float64](r, 100, 4)
		if r.fake == nil {
			checkDependentColumns[float32](r, 1000, 9)
			checkDependentColumns[float64](r, 20_000, 3)
		}
	})
}

func TestFactorisationsOfEmptyMatricesAndIntegers(t *testing.T) {
	r := newRig(t, matrix.Config{Device: "host"})
	empty, ints := must(matrix.New[float64](0, 0, r.Runtime)), must(matrix.FromSlice(1, 1, []int32{1}, r.Runtime))
	if det := must(empty.Det()); det != 1 {
		t.Errorf("the determinant of nothing is %v", det)
	}
	r.expect(must(empty.Solve(empty)))
	r.expect(must(empty.SolveLower(empty)))
	r.expect(must(r.of(1, 2).SolveUpper(matrix.Full(1, 0, 0.0))))
	r.fails("FactorLU", errorOf(empty.FactorLU()), matrix.ErrShape, "empty")
	r.fails("FactorCholesky", errorOf(empty.FactorCholesky()), matrix.ErrShape, "empty")
	r.fails("SingularValues", errorOf(empty.SingularValues()), matrix.ErrShape, "empty")
	r.fails("FactorQR", errorOf(r.of(1, 1, 2).FactorQR()), matrix.ErrShape, "wider than tall")
	r.fails("FactorQR", errorOf(ints.FactorQR()), matrix.ErrType, "needs floats")
	r.fails("SolveLower", errorOf(r.of(1, 2).SolveLower(r.of(2, 1, 2))), matrix.ErrShape, "1x1 for 2x1")
	tall := must(r.of(2, 1, 2).FactorQR())
	r.fails("Det", errorOf(tall.Det()), matrix.ErrShape, "not square")
	r.fails("Solve", errorOf(tall.Solve(r.of(1, 1))), matrix.ErrShape, "2x1 for 1x1")
}

func TestFactorsLiveAsMatricesDo(t *testing.T) {
	onAll(t, func(r rig) {
		b := r.of(2, 4, 9)
		scope := matrix.NewScope(r.TB.Context(), r.Runtime)
		a := must(matrix.FromSlice(2, 2, []float64{4, 0, 0, 9}, scope))
		closed, scoped := must(a.FactorLU()), must(a.FactorCholesky())
		r.must(a.Assign(matrix.Const(0.0)))
		r.expect(must(closed.Solve(b)), 1, 1)
		r.expect(must(scoped.Solve(b)), 1, 1)
		r.expect(matrix.Cast[float64](scoped.Order()), 0, 1)
		r.must(closed.Close())
		r.must(closed.Close())
		r.fails("closed factors", errorOf(closed.Solve(b)), matrix.ErrClosed, "use after Close")
		r.must(scope.Close())
		for _, f := range []*matrix.Factors[float64]{closed, scoped, nil, {}} {
			for _, err := range []error{errorOf(f.Solve(b)), errorOf(f.Det()), errorOf(f.Cond()), errorOf(f.Left().Eval()), errorOf(f.Order().Eval())} {
				r.fails("factors that have ended", err, matrix.ErrClosed, "")
			}
		}
		if open := r.Report().Open; open != 1 {
			r.Errorf("%d matrices are open, want 1", open)
		}
	})
}

func TestFactorisationsStayOnTheDevice(t *testing.T) {
	onGPUs(t, func(r rig) {
		n := 400
		if r.isSlow() {
			n = 40
		}
		a := dominant[float64](r, n, nil)
		r.moves(8*n*n, 0, func() {
			for _, name := range []string{"Solve", "SolveLower", "LeastSquares", "Det", "Cholesky", "QR"} {
				r.must(factorisations[float64]()[name](a))
			}
			must(must(a.FactorLU()).Solve(a))
		})
		if fallbacks := r.Report().HostFallbacks; len(fallbacks) > 0 {
			r.Errorf("the fallbacks are %v", fallbacks)
		}
	})
}

func TestFactorisationsOverTheBudgetFallBack(t *testing.T) {
	each(t, testenv.GPUs(), matrix.Config{DeviceMemory: 64 << 10}, func(r rig) {
		a := dominant[float64](r, 100, nil)
		for _, factorise := range factorisations[float64]() {
			r.must(factorise(a))
		}
		if got := r.Report().HostFallbacks; got["solve"] != 1 || got["qr"] != 1 {
			r.Errorf("the fallbacks are %v", got)
		}
	})
}

func TestFactorisationsStopWhenTheirContextEnds(t *testing.T) {
	r := newRig(t, matrix.Config{Device: "host"})
	a := dominantMatrix[float32](r, 300, nil)
	for name, factorise := range factorisations[float32]() {
		const plenty = 1 << 40
		ctx := testenv.NewCountdown(plenty)
		scope := matrix.NewScope(ctx, r.Runtime)
		x := must(a.Clone(scope))
		before := ctx.Left.Load()
		r.must(factorise(x.Expr))
		ctx.Left.Store((before - ctx.Left.Load()) / 2)
		if err := factorise(x.Expr); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, stopped halfway: got %v", name, err)
		}
		r.must(scope.Close())
	}
	r.must(a.Close())
	if inUse := r.last().LeakedBytes; inUse != 0 {
		t.Errorf("%d bytes are in use", inUse)
	}
}

func TestSpectraStayOnAGPUThatHasCuSOLVER(t *testing.T) {
	each(t, []string{"cuda"}, matrix.Config{}, func(r rig) {
		const n = 300
		a := dominant[float64](r, n, nil)
		r.must(errorOfTwo(a.EigenSym()))
		if r.Report().HostFallbacks["eigen"] > 0 {
			testenv.Missing(r.TB, "cusolver", errors.New("eigen ran on the host"))
		}
		r.moves(0, 0, func() { r.must(errorOfThree(a.SVD())) })
	})
}

func TestSpectraOnTheHostAreReportedAndMoveNothing(t *testing.T) {
	each(t, []string{"fake", "vulkan"}, matrix.Config{}, func(r rig) {
		a := dominant[float64](r, 260, nil)
		r.moves(0, 0, func() {
			r.must(errorOf(a.EigenvaluesSym()))
			r.must(errorOf(a.SingularValues()))
		})
		if got := r.Report().HostFallbacks; got["eigen"] != 1 || got["svd"] != 1 {
			r.Errorf("the fallbacks are %v", got)
		}
	})
}
