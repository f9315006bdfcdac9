package kernels_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A trial makes the same random operands in any engine.
type trial struct {
	bench
	*rand.Rand
	rows int
}

// matrix returns cells that lie in memory as they are, transposed, or as a part of a larger matrix.
func (c trial) matrix(t op.Type, rows, cols int, cell func() float64) *Expr {
	fill := func(int, int) float64 { return cell() }
	switch c.IntN(4) {
	case 0:
		return Transpose(Ref(c.array(t, cols, rows, fill)))
	case 1:
		top := c.IntN(2 * rows)
		return Slice(Ref(c.array(t, top+rows+1, cols+1, fill)), alloc.Whole(rows, cols).Shift(top, 1))
	default:
		return Ref(c.array(t, rows, cols, fill))
	}
}

func (c trial) floats(rows, cols int) *Expr { return c.matrix(op.Float64, rows, cols, c.NormFloat64) }

// ties has few different values, NaN and both zeros among them.
func (c trial) ties(rows, cols int) *Expr {
	return c.matrix(op.Float64, rows, cols, func() float64 { return pick(c.Rand, -1, 0, math.Copysign(0, -1), 1, 2, 2, math.NaN()) })
}

func (c trial) positions(rows, below int) *Expr {
	return c.matrix(op.Int64, rows, 1, func() float64 { return float64(c.IntN(below)) })
}

func (c trial) ref(a *Array, err error) *Expr {
	if err != nil {
		return Failed(err)
	}
	return Ref(c.keep(a, nil))
}

func list(x ...*Expr) []*Expr { return x }

// A dividedCase is an operation that has its own way across the ranks.
type dividedCase struct {
	name   string
	scales bool // whether no rank may need all of a large matrix
	build  func(c trial) []*Expr
}

func dividedCases() []dividedCase {
	w := Window{Channels: 2, Image: [2]int{3, 3}, Size: [2]int{2, 2}, Stride: [2]int{1, 1}}
	return []dividedCase{
		{"transpose", true, func(c trial) []*Expr { return list(Transpose(c.floats(c.rows, c.rows+3))) }},
		{"reshape", true, func(c trial) []*Expr { return list(Reshape(c.floats(6*c.rows, 4), Shape{Rows: 4 * c.rows, Cols: 6})) }},
		{"product", true, func(c trial) []*Expr { return list(MatMul(c.floats(c.rows+129, 131), c.floats(131, 133))) }},
		{"inner product", false, func(c trial) []*Expr { return list(MatMul(c.floats(3, 600+c.rows), c.floats(600+c.rows, 520))) }},
		{"wide product", false, func(c trial) []*Expr { return list(MatMul(c.floats(4, 3), c.floats(3, 6000+c.rows))) }},
		{"sums", true, func(c trial) []*Expr {
			x := c.floats(c.rows, 3)
			return list(Reduce(op.Add, op.All, x), Reduce(op.Min, op.PerCol, x), MatMul(Transpose(x), x))
		}},
		{"scan", true, func(c trial) []*Expr { return list(Scan(op.Add, c.floats(c.rows, 3))) }},
		{"scan past NaN", true, func(c trial) []*Expr {
			return list(Scan(pick(c.Rand, op.MinLeft, op.MaxNumber, op.Max), c.ties(c.rows, 5)))
		}},
		{"take rows", true, func(c trial) []*Expr { return list(TakeRows(c.floats(c.rows, 3), c.positions(c.rows+1, c.rows))) }},
		{"take a few rows", true, func(c trial) []*Expr { return list(TakeRows(c.floats(c.rows, 3), c.positions(2, c.rows))) }},
		{"take no such row", false, func(c trial) []*Expr { return list(TakeRows(c.floats(c.rows, 3), c.positions(c.rows, 2*c.rows))) }},
		{"take columns", false, func(c trial) []*Expr { return list(TakeCols(c.floats(c.rows, 5), c.positions(3, 5))) }},
		{"reverse", true, func(c trial) []*Expr { return list(Reverse(c.floats(c.rows, 2))) }},
		{"sort", true, func(c trial) []*Expr { return list(Sort(op.PerCol, c.ties(c.rows, 1), c.IntN(2) == 0)) }},
		{"sort all", false, func(c trial) []*Expr { return list(Sort(op.All, c.floats(c.rows, 3), false)) }},
		{"order", true, func(c trial) []*Expr {
			return list(Order(c.ties(c.rows, 3), SortKey{Col: 2, Descending: c.IntN(2) == 0}, SortKey{Col: 0}))
		}},
		{"top k", false, func(c trial) []*Expr {
			return list(TopK(op.PerCol, c.ties(c.rows, 3), 1+c.IntN(min(c.rows, 9)), c.IntN(2) == 0))
		}},
		{"search", false, func(c trial) []*Expr {
			return list(TopK(op.PerRow, MatMul(c.floats(2, 4), Transpose(c.floats(c.rows+3, 4))), 3, true))
		}},
		{"quantile", false, func(c trial) []*Expr {
			return list(Quantile(pick(c.Rand, op.All, op.PerCol, op.PerRow), c.floats(c.rows, 3), 0.3))
		}},
		{"find", true, func(c trial) []*Expr { return list(c.ref(c.Find(context.Background(), c.ties(c.rows, 1)))) }},
		{"recode", false, func(c trial) []*Expr {
			codes, values, err := c.Recode(context.Background(), c.positions(c.rows, 9), true)
			return list(c.ref(codes, err), c.ref(values, err))
		}},
		{"add rows", true, func(c trial) []*Expr {
			return list(AddToRows(c.floats(c.rows, 2), c.positions(c.rows+2, c.rows), c.floats(c.rows+2, 2)))
		}},
		{"add to a few rows", false, func(c trial) []*Expr {
			return list(AddToRows(c.floats(3, 2), c.positions(c.rows, 3), c.floats(c.rows, 2)))
		}},
		{"put rows", true, func(c trial) []*Expr {
			return list(PutRows(c.floats(c.rows, 2), c.positions(2*c.rows, c.rows), c.floats(2*c.rows, 2)))
		}},
		{"put no such row", false, func(c trial) []*Expr {
			return list(PutRows(c.floats(c.rows, 2), Fill(op.Of(int64(c.rows)), Shape{Rows: c.rows, Cols: 1}), c.floats(c.rows, 2)))
		}},
		{"put columns", true, func(c trial) []*Expr {
			return list(PutCols(c.floats(c.rows, 4), c.positions(3, 4), c.floats(c.rows, 3)))
		}},
		{"small table", true, func(c trial) []*Expr {
			return list(CrossTable(c.positions(c.rows, 3), c.positions(c.rows, 2), Const(op.Of(1.0)), Shape{Rows: 2, Cols: 2}))
		}},
		{"large table", true, func(c trial) []*Expr {
			return list(CrossTable(c.positions(c.rows, c.rows+1), c.positions(c.rows, 4), c.floats(c.rows, 1), Shape{Rows: c.rows, Cols: 3}))
		}},
		{"convolution", true, func(c trial) []*Expr {
			images := c.floats(c.rows, 18)
			return list(w.Convolve(images, c.floats(3, 8)), w.FiltersGradient(images, c.floats(c.rows, 12)), w.MaxPool(images))
		}},
		{"twister", true, func(c trial) []*Expr {
			shape := Shape{Rows: c.rows, Cols: 3}
			tiny := op.Of(float32(4 * math.SmallestNonzeroFloat32)) // so that many values are 0, and drawn again
			return list(RandNonZero(shape, op.Of(1.0), op.Of(2.0), 0.4, 7), RandNonZero(shape, op.Of(-1.0), op.Of(2.0), 1, 7),
				RandNonZero(shape, op.Of(float32(0)), tiny, 1, 7), RandNonZero(shape, op.Of(0.0), op.Of(4*math.SmallestNonzeroFloat64), 1, 7),
				Seq(op.Of(0.1), op.Of(0.1*float64(c.rows)), op.Of(0.1)))
		}},
		{"twister's integers", true, func(c trial) []*Expr {
			shape := Shape{Rows: c.rows, Cols: 3}
			const oftenRejected = 3 << 30 // A quarter of the words would bias this range.
			return list(Rand(shape, op.Of[int64](-2), op.Of[int64](2), 7), RandNonZero(shape, op.Of[int8](-2), op.Of[int8](2), 1, 7),
				RandNonZero(shape, op.Of[uint32](0), op.Of[uint32](oftenRejected), 1, 7), Rand(shape, op.Of[int64](0), op.Of[int64](3<<40), 7),
				RandNonZero(shape, op.Of[int64](-1), op.Of[int64](3<<61), 0.7, 7), RandNonZero(shape, op.Of[int8](0), op.Of[int8](1), 0.1, 7),
				Sample(op.Of[int32](5), c.rows, true, 7), Sample(op.Of(2.5), c.rows, true, 7))
		}},
		{"twister's different values", true, func(c trial) (samples []*Expr) {
			n := int64(c.rows)
			for _, limit := range []op.Scalar{
				op.Of(n), op.Of(int32(n + 2)), op.Of(3 * n), op.Of(9 * n), op.Of[int32](1<<27 - 1<<21), // the last has the most rejections of its kind
				op.Of[int32](math.MaxInt32 - 1), op.Of[uint32](3 << 30), op.Of[int64](1<<32 + n/2), op.Of[uint64](math.MaxUint64),
				op.Of(2.5), op.Of(float32(n+1) * math.SmallestNonzeroFloat32), // the latter has hardly enough values
			} {
				samples = append(samples, Sample(limit, c.rows, false, 7))
			}
			return samples
		}},
		{"philox", true, func(c trial) []*Expr {
			return list(RandNormal(Shape{Rows: c.rows, Cols: 3}, op.Of(0.0), op.Of(1.0), 7), RandPermutation(c.rows, 3))
		}},
		{"qr", true, func(c trial) []*Expr { return list(QR(c.floats(c.rows+3, 3))) }},
		{"least squares", true, func(c trial) []*Expr { return list(LeastSquares(c.floats(c.rows+3, 3), c.floats(c.rows+3, 2))) }},
		{"least squares near overflow and underflow", true, func(c trial) (solutions []*Expr) {
			for _, scale := range []float64{0x1p1010, 0x1p-1010} {
				scaled := func(cols int) *Expr { return Map(op.Mul, c.floats(c.rows+30, cols), Const(op.Of(scale))) }
				solutions = append(solutions, LeastSquares(scaled(3), scaled(2)))
			}
			return solutions
		}},
		{"least squares whose first rows lack a column", true, func(c trial) []*Expr {
			a := c.array(op.Float64, c.rows+30, 2, func(i, j int) float64 { return c.NormFloat64() * float64(min(max(1-j, i-c.rows-20), 1)) })
			return list(LeastSquares(Ref(a), c.floats(c.rows+30, 1)))
		}},
		{"least squares of NaN", false, func(c trial) []*Expr { return list(LeastSquares(c.ties(c.rows+30, 2), c.floats(c.rows+30, 2))) }},
		{"solve", false, func(c trial) []*Expr { return list(Solution(c.floats(9, 9), c.floats(9, c.rows))) }},
		{"narrow", true, func(c trial) []*Expr {
			narrow := func(rows int) *Expr { return Ref(c.eval(StoreAs(Cast(c.floats(rows, 3), op.Float32), op.BFloat16))) }
			return list(PutRows(narrow(c.rows), c.positions(c.rows, c.rows), narrow(c.rows)), TakeRows(Transpose(Transpose(narrow(c.rows))), c.positions(c.rows, c.rows)))
		}},
	}
}

// jobs returns the work of a case. Some of its results go into a part of another matrix.
func (c dividedCase) jobs(b bench, seed uint64, rows int) (jobs []Job) {
	t := trial{b, rand.New(rand.NewPCG(seed, 0)), rows}
	for _, x := range c.build(t) {
		job := Job{Expr: x}
		if shape, top := x.Shape(), t.IntN(3); x.Err() == nil && top > 0 {
			larger := b.keep(NewArray(x.Type(), Shape{Rows: top*shape.Rows + 1, Cols: shape.Cols}))
			job.Into = b.keep(larger.View(shape.Whole().Shift(1, 0)))
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// outcome returns the cells of a case, or its error.
func (c dividedCase) outcome(b bench, seed uint64, rows int) (cells []float64, failure string) {
	jobs := c.jobs(b, seed, rows)
	if err := b.Eval(b.Context(), jobs); err != nil {
		return nil, err.Error()
	}
	return b.resultCells(jobs), ""
}

func (b bench) resultCells(done []Job) (cells []float64) {
	for _, job := range done {
		result := job.Into
		if result == nil {
			result = b.keep(job.Result, nil)
		}
		b.must(b.Access(result, alloc.Read, func(g Grid) error {
			for i := range g.Cells() {
				cells = append(cells, g.At(i/g.Cols, i%g.Cols).Float64())
			}
			return nil
		}))
	}
	return cells
}

func TestEveryPrimitiveGivesOnRanksWhatOneProcessDoes(t *testing.T) {
	nearly := func(a, b float64) bool {
		isSubnormalDraw := b > 0 && b <= 4*math.SmallestNonzeroFloat32 // which must be exact, or any other would pass for it
		return same(a, b) || !isSubnormalDraw && math.Abs(a-b) <= 1e-9*(1+math.Abs(b))
	}
	for _, c := range []struct {
		device            string
		ranks, shardAbove int
	}{{"host", 1, 1}, {"host", 2, 1}, {"host", 3, 100}, {"host", 5, 1}, {"vulkan", 2, 100}, {"cuda", 3, 100}} {
		t.Run(fmt.Sprint(c.device, "/ranks=", c.ranks), func(t *testing.T) {
			t.Parallel()
			heights := []int{2, 3, 7, 40, 64, 301}
			if c.device == "vulkan" {
				heights = []int{64}
			}
			onRanks(t, c.ranks, Config{Device: c.device, ShardAbove: c.shardAbove}, func(b bench) {
				alone := bench{b.TB, enginetest.Open(b.TB, Config{Device: "host"})}
				for _, one := range dividedCases() {
					for i, rows := range heights {
						seed := *modelSeed + uint64(10*i+c.ranks)
						want, wantFailure := one.outcome(alone, seed, rows)
						got, failure := one.outcome(b, seed, rows)
						if !strings.HasPrefix(failure, wantFailure) || !slices.EqualFunc(got, want, nearly) {
							b.Errorf("%s of %d rows: got %.4v %s\nwant %.4v %s", one.name, rows, got[:min(len(got), 9)], failure, want[:min(len(want), 9)], wantFailure)
						}
					}
				}
			})
		})
	}
}

func TestNoRankNeedsAllOfALargeMatrix(t *testing.T) {
	onRanks(t, 3, Config{Device: "host", ShardAbove: 600}, func(b bench) {
		for _, one := range dividedCases() {
			before := b.Report().Gathered
			var jobs []Job
			for _, x := range one.build(trial{b, rand.New(rand.NewPCG(1, 0)), 301}) {
				jobs = append(jobs, Job{Expr: x})
			}
			if !one.scales {
				continue
			}
			b.must(b.Eval(b.Context(), jobs))
			for _, job := range jobs {
				job.Result.Close()
			}
			if after := b.Report().Gathered; !maps.Equal(before, after) {
				b.Errorf("%s: the report went from %v to %v", one.name, before, after)
			}
		}
	})
}
