package interp_test

import (
	_ "embed"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/interp"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

// These tests hold scripts and Go to the same numeric work. Other tests check the values themselves.

type floats = matrix.Expr[float64]

// twins are Go expressions, by scripts that give the same. A script's last statement is a bare expression.
type twins map[string]floats

// X and Y lie between 0 and 1, S is positive definite, N has gaps, and I is two images of 2 x 2.
const twinOperands = `X = [0.1, 0.7, 0.4, 0.9, 0.2, 0.6, 0.3, 0.8, 0.5](3, 3); Y = t(X); S = X @ Y + diagMatrix(fill(1.0, 3, 1));
	N = replace(replace(X, 0.1, nan), 0.6, nan); p = [2, 0, 2]; v = X[, 0]; I = reshape(X[0:2, ] @ cbind(Y, v), 2, 4); one = [1.5];`

type operands struct {
	x, y, s, n, v, images, one floats
	p                          matrix.Expr[int64]
}

func newOperands() (o operands) {
	o.x = computed(matrix.FromSlice(3, 3, []float64{0.1, 0.7, 0.4, 0.9, 0.2, 0.6, 0.3, 0.8, 0.5}, matrix.On("host")))
	o.y, o.v, o.one = o.x.Transpose(), o.x.Cols(0, 1), matrix.Const(1.5)
	o.s = o.x.MatMul(o.y).Add(matrix.Identity[float64](3))
	o.n = o.x.Replace(0.1, math.NaN()).Replace(0.6, math.NaN())
	o.p = matrix.Cast[int64](computed(matrix.FromSlice(3, 1, []int64{2, 0, 2})))
	o.images = o.x.Rows(0, 2).MatMul(computed(o.y.Augment(o.v))).Reshape(2, 4)
	return o
}

// computed returns the zero Expr, whose evaluation fails, after an error.
func computed[T matrix.Number](m *matrix.DenseMatrix[T], err error) floats {
	if err != nil {
		return floats{}
	}
	return matrix.Cast[float64](m)
}

func number(v float64, err error) floats {
	if err != nil {
		return floats{}
	}
	return matrix.Const(v)
}

func (o operands) elementwise() twins {
	x, y, k := o.x, o.y, matrix.Const[float64]
	row := o.v.Transpose()
	return twins{
		"minus(X)": x.Neg(), "abs(X - Y)": x.Sub(y).Abs(), "sign(X - Y)": x.Sub(y).Sign(), "round(X * 3)": x.Scale(3).Round(),
		"floor(X + 0.5)": x.Shift(0.5).Floor(), "ceil(X - 0.5)": x.Shift(-0.5).Ceil(), "isNan(N)": o.n.IsNaN(),
		"exp(X)": x.Exp(), "expm1(X)": x.Expm1(), "ln(X)": x.Log(), "log1p(X)": x.Log1p(), "log(X, Y)": x.Log().DivElem(y.Log()),
		"sqrt(X)": x.Sqrt(), "erf(X)": x.Erf(), "sigmoid(X)": x.Sigmoid(), "sin(X)": x.Sin(), "cos(X)": x.Cos(), "tan(X)": x.Tan(),
		"asin(X)": x.Asin(), "acos(X)": x.Acos(), "atan(X)": x.Atan(), "atan2(X, Y)": x.Atan2(y),
		"sinh(X)": x.Sinh(), "cosh(X)": x.Cosh(), "tanh(X)": x.Tanh(), "pow(X, Y)": x.PowElem(y), "X ^ 3": x.Pow(3), "mod(X, Y)": x.ModElem(y),
		"min(X, Y)": x.MinElem(y), "max(X, Y)": x.MaxElem(y), "min(X, 0.5)": x.AtMost(0.5), "relu(X - Y)": x.Sub(y).AtLeast(0),
		"X < Y ? X : 2.0": matrix.Where(x.Less(y), x, k(2)), "(X <= Y) && (X >= Y)": x.LessEqual(y).And(x.GreaterEqual(y)),
		"(X > Y) || (X == Y)": x.Greater(y).Or(x.Equal(y)), "X != Y": x.NotEqual(y),
		"outerAdd(v, t(v))": o.v.Add(row), "outerMul(v, t(v))": o.v.MulElem(row),
		"bin(X, 4, 0.0, 1.0)": x.Bin(4, 0, 1), "quantize(X, 0.0, 1.0)": matrix.Cast[float64](x.Quantize(0, 1)),
		`storeAs(as.f32(X), "bf16")`:                  matrix.Cast[float64](matrix.StoreAs(matrix.Cast[float32](x), matrix.BFloat16)),
		"def f(a: f64) { return a + 1.0; } map(X, f)": computed(x.Apply(func(a float64) float64 { return a + 1 })),
	}
}

func (o operands) aggregates() twins {
	const rows, cols, all = matrix.PerRow, matrix.PerCol, matrix.All
	x, n := o.x, o.n
	const gaps = "k = sum(N == N, 0); m = sum(replace(N, nan, 0.0), 0) / k; d = sum(replace((N - m) ^ 2, nan, 0.0), 0) / k; "
	return twins{
		"sum(X, 0)": x.Sum(rows), "prod(X, 1)": x.Prod(cols), "mean(X)": x.Mean(all), "var(X, 0)": x.Variance(rows),
		"stddev(X, 1)": x.StdDev(cols), "logSumExp(X, axis=0)": x.LogSumExp(rows), "sum(v * v)": o.v.Dot(o.v),
		"median(X, 0)": x.Median(rows), "quantile(X, 0.3, 1)": x.Quantile(0.3, cols),
		"aggMin(N, 0)": n.NaNMin(rows), "aggMax(N, 0)": n.NaNMax(rows),
		"sum(isNan(N), 0) ? nan : aggMin(N, 0)": n.Min(rows), "sum(isNan(N), 0) ? nan : aggMax(N, 0)": n.Max(rows),
		"idxMin(X, 0)": matrix.Cast[float64](x.ArgMin(rows)), "idxMax(N, 0)": matrix.Cast[float64](n.Equal(n.NaNMax(rows)).ArgMax(rows)),
		"cumSum(X)": x.CumSum(), "cumProd(X)": x.CumProd(), "cumMin(X)": x.CumMin(),
		"cumMax(N)":                    matrix.Where(n.IsNaN().Equal(matrix.Const(0.0)).CumMax(), n.Replace(math.NaN(), math.Inf(-1)).CumMax(), n),
		"sum(replace(N, nan, 0.0), 0)": n.NaNSum(rows), gaps + "m": n.NaNMean(rows), gaps + "d": n.NaNVariance(rows), gaps + "sqrt(d)": n.NaNStdDev(rows),
		"sparsity(X > Y)": x.Greater(o.y).Mean(all), "isSymmetric(S)": o.s.IsSymmetric(),
	}
}

func (o operands) rearrangements() twins {
	x, y, p := o.x, o.y, o.p
	top, _, topErr := x.TopK(2, matrix.PerRow)
	_, bottom, bottomErr := x.BottomK(2, matrix.PerCol)
	codes, _, codesErr := o.v.Recode(true)
	return twins{
		"transpose(X)": y, "reverse(X)": x.Reverse(), "X[1:3, 0:2]": x.Slice(1, 3, 0, 2), "rbind(X, Y)": computed(x.Stack(y)),
		"diagVector(X)": x.Diagonal(), "diagMatrix(v)": o.v.DiagonalMatrix(),
		"lowerTri(X, true, true)": x.Lower(true), "upperTri(X, false, true)": x.Upper(false),
		"X[p, ]": x.TakeRows(p), "X[, p]": x.TakeCols(p), "X[p, ] = Y; X": x.PutRows(p, y), "X[, p] = Y; X": x.PutCols(p, y),
		"addToRows(X, p, Y)": x.AddToRows(p, y), "seq(0, 2)[[p != 0, ]]": computed(p.Find()),
		"reshape(sort(reshape(X, 9, 1), 1), 3, 3)": x.Sort(matrix.All), "sort(X, 1, false)": x.SortDescending(matrix.PerCol),
		"order(X, 1, true, true)": computed(x.Order(matrix.SortKey{Col: 1})),
		"V, J = topK(X, 2, 0); V": computed(top, topErr), "V, J = topK(X, 2, 1, false); J": computed(bottom, bottomErr),
		"C, D = recode(v, true); C": computed(codes, codesErr), "oneHot(p, [3])": computed(p.OneHot(3)),
		"ctable(p, p)": computed(matrix.CrossTable(p, p, 1.0, -1, -1)), "ctable(p, p, v, 3, 3)": matrix.WeightedCrossTable(p, p, o.v, 3, 3),
		"fill(2.0, 2, 3)": matrix.Full(2, 3, 2.0), "seq(1.0, 2.0, 0.25)": computed(matrix.Seq(1, 2, 0.25)),
		"rand(3, 4, 0.0, 1.0, 0.5, 7)": computed(matrix.RandNonZero(3, 4, 0.0, 1, 0.5, 7)), "sample(9, 4, false, 7)": computed(matrix.Sample[int64](9, 4, false, 7)),
		"randUniform(3, 4, 0.0, 1.0, 7)": matrix.RandUniform(3, 4, 0.0, 1, 7), "randNormal(3, 4, 0.0, 1.0, 7)": matrix.RandNormal(3, 4, 0.0, 1, 7),
		"randPermutation(5, 7)": matrix.Cast[float64](matrix.RandPermutation(5, 7)),
	}
}

func (o operands) algebra() twins {
	x, y, s, v := o.x, o.y, o.s, o.v
	_, r, qrErr := x.QR()
	u, _, _, svdErr := x.SVD()
	_, vectors, eigenErr := s.EigenSym()
	// After an error, the factors are nil, and their methods fail.
	lu, _ := x.FactorLU()
	cholesky, _ := s.FactorCholesky()
	qr, _ := x.FactorQR()
	tall, _ := x.Cols(1, 3).FactorQR()
	return twins{
		"syrk(X)": y.MatMul(x), "gemv(X, v)": y.MatMul(v), "blockMatMul(X, Y, 3, 3)": x.BlockMatMul(y, matrix.Blocks{Down: 3, Across: 3}),
		"solve(X, v)": computed(x.Solve(v)), "solve(S, v)": s.Solution(v), "inverse(X)": computed(x.Inverse()), "lstsq(X[, 1:3], v)": computed(x.Cols(1, 3).LeastSquares(v)),
		"solveTriangular(X, v, true)": computed(x.SolveLower(v)), "solveTriangular(X, v, false)": computed(x.SolveUpper(v)),
		"det(X)": number(x.Det()), "logDet(X)": number(x.LogDet()), "cholesky(S)": computed(s.Cholesky()),
		"Q, R = qr(X); R": computed(r, qrErr), "U, w, V = svd(X); U": computed(u, svdErr), "singularValues(X)": computed(x.SingularValues()),
		"w, V = eigen(S); V": computed(vectors, eigenErr), "eigenvalues(S)": computed(s.EigenvaluesSym()),
		"cond(X)": number(lu.Cond()), "cond(S)": number(cholesky.Cond()), "cond(X[, 1:3])": number(tall.Cond()),
		"L, U, q = lu(X); L": lu.Left(), "L, U, q = lu(X); U": lu.Right(), "L, U, q = lu(X); q": matrix.Cast[float64](lu.Order()),
		"L, U, q = lu(X); solveTriangular(U, solveTriangular(L, v[q, ], true), false)": computed(lu.Solve(v)),
		"L = cholesky(S); solveTriangular(t(L), solveTriangular(L, v, true), false)":   computed(cholesky.Solve(v)),
		"Q, R = qr(X); solveTriangular(R, t(Q) @ v, false)":                            computed(qr.Solve(v)),
	}
}

func (o operands) networks() twins {
	x, images, one := o.x, o.images, o.one
	w := matrix.Window[float64]{Channels: 1, Image: [2]int{2, 2}, Size: [2]int{2, 1}, Stride: [2]int{1, 1}}
	const pool, back = "2, 1, 2, 2, 2, 1, 1, 1, 0, 0)", "1, 1, 0, 0, 2, 1, 2, 2, 1, 1, 2, 1)"
	filter, dOut := images.Slice(0, 1, 0, 2), images.Cols(2, 4)
	dImages, dFilters := images.ConvolveGradients(w, filter, dOut)
	dx, _, _ := images.BatchNormGradients(images.Exp(), one, one, one)
	return twins{
		"softmax(X)": x.Softmax(), "affine(X, Y, t(v))": x.MatMul(o.y).Add(o.v.Transpose()), "biasAdd(X, v)": x.AddBias(o.v),
		"C, h, w = conv2d(I, I[0, 0:2], " + pool + "; C":    images.Convolve(w, filter),
		"C, h, w = conv2d(I, I[0, 0:2], " + pool + "; w":    matrix.Const(float64(w.Output()[1])),
		"conv2d_backward_data(I[0, 0:2], I[, 2:4], " + back: dImages, "conv2d_backward_filter(I, I[, 2:4], " + back: dFilters,
		"P, h, w = max_pool2d(I, " + pool + "; P": images.MaxPool(w), "P, h, w = avg_pool2d(I, " + pool + "; P": images.MeanPool(w),
		"max_pool2d_backward(I, I[, 2:4], " + pool: images.MaxPoolGradient(w, dOut), "avg_pool2d_backward(I, I[, 2:4], " + pool: images.MeanPoolGradient(w, dOut),
		"batch_norm2d(I, one, one, one, one, 0.1)":                          images.BatchNorm(one, one, one, one, 0.1),
		"A, B, C = batch_norm2d_backward(one, one, I, exp(I), one, 0.1); A": dx,
	}
}

func TestScriptsAndGoGiveTheSame(t *testing.T) {
	e := open(t, kernels.Config{Device: "host", Strict: true})
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "result.npy"))
	nearly := func(a, b float64) bool {
		return math.Abs(a-b) <= 1e-12*(1+math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
	}
	o := newOperands()
	for _, group := range []twins{o.elementwise(), o.aggregates(), o.rearrangements(), o.algebra(), o.networks()} {
		for script, twin := range group {
			last := strings.LastIndexAny(script, ";}") + 1
			if out := run(t, e, fmt.Sprintf("%s %s write(as.matrix<f64>(%s), %q);", twinOperands, script[:last], script[last:], path)); out != "" {
				t.Errorf("%s: %s", script, out)
				continue
			}
			written := computed(matio.Read[float64](path))
			got, gotErr := written.Values()
			want, wantErr := twin.Values()
			gotRows, _ := written.Dims()
			wantRows, _ := twin.Dims()
			if gotErr != nil || wantErr != nil || gotRows != wantRows || !slices.EqualFunc(got, want, nearly) {
				t.Errorf("%s gives %v in %d rows (%v), and Go %v in %d (%v)", script, got, gotRows, gotErr, want, wantRows, wantErr)
			}
		}
	}
}

//go:embed parity_test.go
var twinsText string

// A new builtin or method fails this until it has a twin above, or is listed here.
func TestAllNumericWorkHasATwin(t *testing.T) {
	notNumeric := strings.Fields(`nrow ncol ncell typeOf lower upper concat createFrame setColLabels setColLabelsPrefix
		createList length append remove getElementInList replaceElementInList print readMatrix readFrame
		writeMatrix writeFrame stop now startProfiling stopProfiling Err Eval String Value`)
	// Operators and indexing are not called by name. Each outer function is its operator between a column and a row.
	isWord := regexp.MustCompile(`^[a-zA-Z]\w*$`).MatchString
	names := slices.DeleteFunc(interp.BuiltinNames(), func(name string) bool {
		return !isWord(name) || name == check.IndexName || name == check.FilterName || strings.HasPrefix(name, "outer")
	})
	for method := range reflect.TypeFor[floats]().Methods() {
		names = append(names, method.Name)
	}
	for _, name := range names {
		if !slices.Contains(notNumeric, name) && !regexp.MustCompile(`\b`+name+`\(`).MatchString(twinsText) {
			t.Errorf("%s has no twin", name)
		}
	}
}
