package matrix

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A CellFormat says how the cells of a matrix lie in memory. The narrow ones are for float32,
// and take half its bytes. All work on such a matrix is still done in float32.
type CellFormat uint8

// The formats.
const (
	FullWidth CellFormat = iota // as the matrix's own type
	Float16                     // about 3 decimal digits, and numbers up to 65504
	BFloat16                    // about 2 decimal digits, and nearly the range of float32
)

// String returns "full width", "float16" or "bfloat16".
func (f CellFormat) String() string {
	switch f {
	case FullWidth:
		return "full width"
	case Float16, BFloat16:
		return f.ofFloat32().String()
	default:
		return fmt.Sprintf("format(%d)", uint8(f))
	}
}

// ofFloat32 returns the type in memory of a float32 in a valid format.
func (f CellFormat) ofFloat32() op.Type {
	return [...]op.Type{FullWidth: op.Float32, Float16: op.Float16, BFloat16: op.BFloat16}[f]
}

// StoreAs returns x rounded to a format, in which [Expr.Eval] then stores it. Rounding goes
// to the nearest number, and of two to the even one. A number that is too large becomes an
// infinity, and NaN stays NaN.
//
// A narrow matrix stays narrow: whatever is written to it is rounded. Its views, clones and
// slices are narrow too, and so is what [Expr.Stack] and [Expr.Augment] make of parts that
// all have one format. Every other result has its full width.
func StoreAs(x Operand[float32], format CellFormat) Expr[float32] {
	if format > BFloat16 {
		return derive[float32](kernels.Failed(fmt.Errorf("store as %v: %w", format, ErrRange)))
	}
	return exprOf(x).then(func(n *kernels.Expr) *kernels.Expr { return kernels.StoreAs(n, format.ofFloat32()) })
}

// StoredAs returns the format of m, which is [FullWidth] if m was never made.
func (m *DenseMatrix[T]) StoredAs() CellFormat {
	if _, err := m.home(); err != nil {
		return FullWidth
	}
	switch m.array.StoredAs() {
	case op.Float16:
		return Float16
	case op.BFloat16:
		return BFloat16
	default:
		return FullWidth
	}
}
