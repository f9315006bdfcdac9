package kernels_test

import (
	"errors"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The host walks short rows, long rows and rows of several tiles in different ways.
func TestRearrangementsOfEveryWidth(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{Threads: 2})}
	cell := func(i, j int) float64 { return float64(1 + (i*31+j*17)%199) }
	for _, typ := range []op.Type{op.Float64, op.Float32, op.Uint8} {
		for _, shape := range []Shape{{Rows: 2100, Cols: 1}, {Rows: 800, Cols: 3}, {Rows: 150, Cols: 20}, {Rows: 70, Cols: 70}, {Rows: 5, Cols: 2100}} {
			rows, cols := shape.Rows, shape.Cols
			x := Ref(b.array(typ, rows, cols, cell))
			// positions returns 7i modulo n, but for the last one.
			positions := func(n, last int) *Expr {
				return Ref(b.array(op.Int64, n, 1, func(i, _ int) float64 {
					if i == n-1 {
						return float64(last)
					}
					return float64(7 * i % n)
				}))
			}
			b.check(b.eval(Reverse(x)), func(i, j int) float64 { return cell(rows-1-i, j) })
			b.check(b.eval(Reverse(Transpose(x))), func(i, j int) float64 { return cell(j, cols-1-i) })
			b.check(b.eval(TakeRows(x, positions(rows, 7*(rows-1)%rows))), func(i, j int) float64 { return cell(7*i%rows, j) })
			b.check(b.eval(TakeCols(x, positions(cols, 7*(cols-1)%cols))), func(i, j int) float64 { return cell(i, 7*j%cols) })
			b.check(b.eval(Keep(op.Ge, shape, x)), func(i, j int) float64 {
				if i < j {
					return 0
				}
				return cell(i, j)
			})
			for _, outside := range []*Expr{
				TakeRows(x, positions(rows, rows)), TakeRows(x, positions(rows, -1)),
				TakeCols(x, positions(cols, cols)), TakeCols(x, positions(cols, -1)),
			} {
				if _, err := b.Compute(t.Context(), outside); !errors.Is(err, alloc.ErrRange) {
					t.Errorf("a position outside the %v %v gives %v", shape, typ, err)
				}
			}
		}
	}
}

// Compared as float32, the last row would seem to be on the diagonal of the column before it.
func TestKeepTellsApartPositionsThatTheTypeCannot(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{})}
	const n = 1<<24 + 2
	identity := Keep(op.Eq, Shape{Rows: n, Cols: n}, Const(op.Of[float32](1)))
	b.check(b.eval(Slice(identity, alloc.Range{Row0: n - 2, Row1: n, Col0: n - 2, Col1: n})), func(i, j int) float64 {
		if i != j {
			return 0
		}
		return 1
	})
}

func TestThreadsScanBandsOfColumns(t *testing.T) {
	b := bench{t, enginetest.Open(t, Config{Threads: 3})}
	x := Ref(b.array(op.Float64, 140, 1001, func(_, j int) float64 { return float64(j) }))
	b.check(b.eval(Scan(op.Add, x)), func(i, j int) float64 { return float64((i + 1) * j) })
}

// The host does not copy a row that a whole tile takes, unless more than elementwise work needs it.
func TestLongRunsOfRowsTakeTheSameRow(t *testing.T) {
	const rows, run = 1000, 90
	b := bench{t, enginetest.Open(t, Config{Device: "host"})}
	for _, cols := range []int{8, 40, 5000} {
		cell := func(i, j int) float64 { return float64(i*7 + j%11) }
		table := Ref(b.array(op.Float64, rows/run+1, cols, cell))
		groups := Ref(b.array(op.Int64, rows, 1, func(i, _ int) float64 { return float64(i / run) }))
		taken := TakeRows(table, groups)
		numbers := Cast(Index(op.PerRow, Shape{Rows: rows, Cols: 1}), op.Float64)
		for range 2 { // the second time with chains
			b.check(b.eval(taken), func(i, j int) float64 { return cell(i/run, j) })
			b.check(b.eval(Map(op.Neg, Map(op.Sub, numbers, taken))), func(i, j int) float64 { return cell(i/run, j) - float64(i) })
			b.check(b.eval(Reduce(op.Min, op.PerRow, taken)), func(i, _ int) float64 { return cell(i/run, 0) })
		}
		beyond := TakeRows(table, Map(op.Add, groups, Const(op.Of[int64](rows))))
		if _, err := b.Compute(b.Context(), Map(op.Neg, beyond)); !errors.Is(err, alloc.ErrRange) {
			t.Errorf("rows beyond the table gave %v", err)
		}
	}
}
