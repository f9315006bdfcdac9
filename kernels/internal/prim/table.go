// Package prim has the primitives: the operations that no pipeline can compute.
//
// A primitive is a row of one table, and a file with
//
//   - a constructor, which checks the operands and gives the shapes of the results;
//   - a host function, which works on typed slices;
//   - optionally a GPU program, written once in the IR for CUDA and Vulkan.
//
// It leases no memory, chooses no device and reports nothing: the engine does all
// that. Package kernels gives the contracts of the constructors.
package prim

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

type primitive struct {
	name string // in reports, plans and statistics
	work func(shapes []array.Shape) float64
	host func(*hostCall) error
	gpu  func(*gpuCall) error // or nil

	// suits, if set, reports whether the GPU program takes a call on a given GPU. It is given the
	// shapes of the results, then of the operands. The host runs the calls that it does not take.
	suits func(g GPU, shapes []array.Shape) bool

	// delay is the seconds that a GPU spends on each column of a factorisation, however
	// short that is, because it must finish one before it can start the next.
	delay float64

	// fault is set if the GPU program may fail, and explains the detail that it reports.
	fault func(detail int64) error

	// See plan.Primitive. A host function may be given any batch that a GPU had no room for.
	rowWise, carried int
	produces         bool // by [produce], and with no scratch memory
	updates          bool
	shortCells       bool
	widens           bool

	// strided is set if the host function reads transposed operands where they lie.
	// Any other is given copies of them.
	strided bool
}

var table = [...]primitive{
	plan.Product: {name: "matMul", work: productWork, host: productOnHost, gpu: productOnGPU, shortCells: true, widens: true, strided: true},
	{name: "blockMatMul", work: blockWork, host: blocksOnHost, gpu: blocksOnGPU, shortCells: true, strided: true},

	{name: "cumulative", rowWise: 1, carried: 1, work: perCell(2), host: scanOnHost, gpu: scanOnGPU, shortCells: true, strided: true},
	{name: "find", work: perCell(2), host: findOnHost, gpu: findOnGPU},

	{name: "sort", rowWise: 1, work: perCell(100), host: sortOnHost, gpu: sortOnGPU},
	{name: "sortColumn", work: perCell(100), host: sortOnHost, gpu: sortOnGPU},
	{name: "order", work: perCell(200), host: orderOnHost, gpu: orderOnGPU},
	{name: "recode", work: perCell(200), host: recodeOnHost, gpu: recodeOnGPU},

	{name: "topK", rowWise: 1, work: perCell(10), host: topKOnHost, gpu: topKOnGPU, strided: true},
	{name: "topKDown", rowWise: 1, carried: 2, work: perCell(10), host: topKOnHost, gpu: topKOnGPU, strided: true},
	{name: "matMulTopK", rowWise: 2, work: searchWork, host: searchOnHost, gpu: searchOnGPU, widens: true, strided: true},
	{name: "matMulTopKDown", rowWise: 2, carried: 2, work: searchWork, host: searchOnHost, gpu: searchOnGPU, widens: true, strided: true},
	{name: "quantile", rowWise: 1, work: perCell(50), host: neighboursOnHost, gpu: neighboursOnGPU, strided: true},
	{name: "quantileOfAll", work: perCell(50), host: neighboursOnHost, gpu: neighboursOnGPU, strided: true},

	{name: "ctable", rowWise: 2, carried: 1, fault: badPosition, work: perCell(40), host: scatterOnHost, gpu: countOnGPU},
	{name: "weighted ctable", rowWise: 3, carried: 1, fault: badPosition, work: perCell(60), host: scatterOnHost, gpu: scatterOnGPU},
	{name: "addToRows", rowWise: 2, carried: 1, updates: true, fault: badPosition, work: perCellScattered, host: scatterOnHost, gpu: scatterOnGPU},
	{name: "putRows", rowWise: 2, carried: 1, updates: true, fault: badPosition, work: perCellScattered, host: scatterOnHost, gpu: scatterOnGPU, shortCells: true},
	{name: "putCols", rowWise: 2, carried: 1, updates: true, fault: badPosition, work: perCellScattered, host: scatterOnHost, gpu: scatterOnGPU, shortCells: true},
	{name: "oneHot", rowWise: 1, work: perCell(2), host: oneHotOnHost, gpu: oneHotOnGPU},

	{name: "seq", produces: true, work: perCell(20), host: seqOnHost},
	{name: "rand", produces: true, work: perCell(60), host: randOnHost},
	{name: "sample", work: perCell(200), host: sampleOnHost},

	{name: "conv2d", rowWise: 1, work: convolutionWork(0, 2), host: windowOnHost, gpu: windowOnGPU},
	{name: "conv2d_backward_data", rowWise: 1, work: convolutionWork(1, 2), host: windowOnHost, gpu: windowOnGPU},
	{name: "conv2d_backward_filter", rowWise: 2, carried: 1, work: convolutionWork(2, 0), host: windowOnHost, gpu: windowOnGPU},
	{name: "max_pool2d", rowWise: 1, work: perCell(8), host: windowOnHost, gpu: windowOnGPU},
	{name: "avg_pool2d", rowWise: 1, work: perCell(8), host: windowOnHost, gpu: windowOnGPU},
	{name: "max_pool2d_backward", rowWise: 2, work: perCell(16), host: windowOnHost, gpu: windowOnGPU},
	{name: "avg_pool2d_backward", rowWise: 1, work: perCell(8), host: windowOnHost, gpu: windowOnGPU},

	{name: "solve", fault: flaw, work: cubic(1), delay: 3e-6, host: solveOnHost, gpu: factorising(solveOnGPU), strided: true},
	{name: "lu", fault: flaw, work: cubic(1), delay: 2e-6, host: luOnHost, gpu: factorising(luOnGPU), strided: true},
	{name: "cholesky", fault: flaw, work: cubic(0.5), delay: 1e-6, host: choleskyOnHost, gpu: factorising(choleskyOnGPU), strided: true},
	{name: "solveTriangular", fault: flaw, work: triangularWork, delay: 0.2e-6, host: triangularOnHost, gpu: factorising(triangularOnGPU), strided: true},
	{name: "inverseNorm", work: perCell(40), delay: 1e-6, host: inverseNormOnHost, gpu: factorising(inverseNormOnGPU), strided: true},
	{name: "qr", fault: flaw, work: cubic(4), delay: 5e-6, host: qrOnHost, gpu: factorising(qrOnGPU), strided: true},
	{name: "leastSquares", fault: flaw, work: cubic(2), delay: 5e-6, host: leastSquaresOnHost, gpu: factorising(leastSquaresOnGPU), strided: true},
	{name: "reduceSystem", fault: flaw, work: cubic(2), delay: 5e-6, host: reduceSystemOnHost, gpu: factorising(reduceSystemOnGPU), strided: true},
	{name: "eigen", fault: flaw, work: cubic(10), delay: 15e-6, suits: suitsSolver, host: eigenOnHost, gpu: factorising(eigenOnGPU), strided: true},
	{name: "svd", fault: flaw, work: cubic(20), delay: 40e-6, suits: suitsSolver, host: svdOnHost, gpu: factorising(svdOnGPU), strided: true},

	{name: "custom", work: perCell(100), host: customOnHost},
}

// nanPosition stands for a position that is NaN, which a cast would make 0.
const nanPosition = math.MinInt64

func badPosition(position int64) error {
	// Casts saturate at these, so the float is lost. A script gives its NaNs as the greatest, since
	// there a negative position counts from the end.
	if position == nanPosition || position == math.MaxInt64 {
		return fmt.Errorf("a position that is nan or huge is %w", alloc.ErrRange)
	}
	return fmt.Errorf("the position %d is %w", position, alloc.ErrRange)
}

func flaw(detail int64) error { return errs.Flaw(detail) }

// perCell returns the estimate for work in proportion to the largest matrix.
func perCell(operations float64) func([]array.Shape) float64 {
	return func(shapes []array.Shape) float64 { return operations * float64(largest(shapes).Cells()) }
}

// cubic returns the estimate for a factorisation of the largest matrix.
func cubic(factor float64) func([]array.Shape) float64 {
	return func(shapes []array.Shape) float64 {
		s := largest(shapes)
		return factor * float64(s.Cells()) * float64(min(s.Rows, s.Cols))
	}
}

func largest(shapes []array.Shape) array.Shape {
	return slices.MaxFunc(shapes, func(a, b array.Shape) int { return cmp.Compare(a.Cells(), b.Cells()) })
}

// ForPlanner returns the table as the planner needs it.
func ForPlanner() []plan.Primitive {
	list := make([]plan.Primitive, len(table))
	for i, p := range table {
		list[i] = plan.Primitive{
			Name: p.name, HostOnly: p.gpu == nil, Work: p.work,
			RowWise: p.rowWise, Carried: p.carried, Produces: p.produces, Updates: p.updates, Unsure: p.fault != nil, ShortCells: p.shortCells, Widens: p.widens,
		}
	}
	return list
}

// call returns a use of the named primitive.
func call(name string, params any, results ...expr.Result) expr.Call {
	i := slices.IndexFunc(table[:], func(p primitive) bool { return p.name == name })
	if i < 0 {
		panic("no primitive is called " + name)
	}
	return expr.Call{Primitive: uint8(i), Params: params, Results: results}
}

func result(t op.Type, rows, cols int) expr.Result {
	return expr.Result{Type: t, Shape: array.Shape{Rows: rows, Cols: cols}}
}

// resultLike returns a result of the type and the shape of x.
func resultLike(x *expr.Expr) expr.Result { return expr.Result{Type: x.Type(), Shape: x.Shape()} }
