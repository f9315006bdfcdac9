package simd

import (
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file lists the primitives, but for the tiles, which tile_test.go has.
// TestLookUpsReachAllTheAssembly fails if the two leave out a function of the index.

// A primitive is one look-up, with what a test must know to call its result.
type primitive struct {
	Key // which only describes it, and need not be in the index

	lookUp  func(level isa.Level) Func
	shapes  func(rows, cols int) []shape // of Dst and of each operand
	fillers []filler                     // for the operands, each tried in turn

	// meaning returns cell (i, j) of the result, from the cells that were in Dst (x[0])
	// and those of the operands.
	meaning func(x []grid, i, j int) op.Scalar
}

// assembled reports whether the primitive is meant to have assembly.
func (p primitive) assembled() bool {
	switch p.Kind {
	case KindMap, KindMapProduct, KindCopy, KindCount, KindCast, KindTranspose, KindReduceRows, KindScan, KindDotRows, KindDotCols:
		return !p.Omitted()
	default:
		return p.Type.IsFloat() && p.Kind != plainGo
	}
}

// plainGo is the kind of a primitive that has no assembly.
const plainGo Kind = "Plain"

type shape struct{ rows, cols int }

// cellwise returns the shapes of a Dst and of so many operands that are as large, or splats.
func cellwise(operands int, splat Splat) func(rows, cols int) []shape {
	return func(rows, cols int) []shape {
		shapes := []shape{{rows, cols}}
		for i := range operands {
			shapes = append(shapes, shape{rows, either(splat.Has(i), 1, cols)})
		}
		return shapes
	}
}

// rowwise returns the shapes of a Dst of one column, and of so many operands.
func rowwise(operands int) func(rows, cols int) []shape {
	return func(rows, cols int) []shape {
		shapes := cellwise(operands, 0)(rows, cols)
		shapes[0].cols = 1
		return shapes
	}
}

// over combines start with term(0) to term(n-1) by code.
func over(code op.Code, start op.Scalar, n int, term func(k int) op.Scalar) op.Scalar {
	for k := range n {
		start = code.Apply(start, term(k))
	}
	return start
}

// resultTypes returns the types that a Dst can have.
func resultTypes() []op.Type { return append(op.Types(), op.Float16, op.BFloat16) }

// primitives returns all that the executors can ask for, for results of type t.
func primitives(t op.Type) []primitive {
	if t.Size() == 2 {
		return []primitive{cast(t, op.Float32), transposition(t)}
	}
	return slices.Concat(widenings(t), maps(t), moves(t), reductions(t), products(t), windows(t), eliminations(t), reflections(t))
}

func maps(t op.Type) (list []primitive) {
	for _, code := range op.Codes() {
		if !code.Takes(t) {
			continue
		}
		for _, splat := range Splats(code.Arity()) {
			list = append(list, primitive{
				Key{Kind: KindMap, Type: t, Code: code, Splat: splat},
				func(level isa.Level) Func { return Map(level, code, t, splat) },
				cellwise(code.Arity(), splat), []filler{awkward, ordinary, mostlyUsual},
				func(x []grid, i, j int) op.Scalar {
					var args []op.Scalar
					for _, operand := range x[1:] {
						args = append(args, operand.at(i, j))
					}
					return code.Apply(args...)
				},
			})
		}
	}
	for _, code := range []op.Code{op.Add, op.Sub} {
		for _, splat := range []Splat{0, SplatB, SplatC, SplatB | SplatC} {
			list = append(list, primitive{
				Key{Kind: KindMapProduct, Type: t, Code: code, Splat: splat},
				func(level isa.Level) Func { return MapProduct(level, code, t, splat) },
				cellwise(3, splat), []filler{awkward, ordinary},
				func(x []grid, i, j int) op.Scalar {
					return code.Apply(x[3].at(i, j), op.Mul.Apply(x[1].at(i, j), x[2].at(i, j)))
				},
			})
		}
	}
	for _, from := range op.Types() {
		if from != t {
			list = append(list, cast(t, from))
		}
	}
	return list
}

func cast(to, from op.Type) primitive {
	return primitive{
		Key{Kind: KindCast, Type: to, From: from},
		func(level isa.Level) Func { return Cast(level, to, from) },
		cellwise(1, 0), []filler{awkward, ordinary},
		func(x []grid, i, j int) op.Scalar { return x[1].at(i, j).To(to) },
	}
}

// widenings returns the primitives that only float32 has, which read short cells.
func widenings(t op.Type) []primitive {
	if t != op.Float32 {
		return nil
	}
	list := []primitive{cast(t, op.Float16), cast(t, op.BFloat16)}
	for _, from := range ShortTypes() {
		for _, p := range products(t) {
			usual := p.lookUp
			p.From = from
			p.lookUp = func(level isa.Level) Func {
				switch {
				case level == isa.Portable:
					return afterWidening(from, usual(level))
				case p.Kind == KindDotRows:
					return WideningDotRows(level, from)
				default:
					return WideningDotCols(level, from, p.Splat)
				}
			}
			list = append(list, p)
		}
	}
	return list
}

// afterWidening returns what calls f on a float32 copy of A.
func afterWidening(from op.Type, f Func) Func {
	return func(c *Call) {
		wide := Operand{unsafe.Pointer(&make([]float32, c.Rows*c.Cols)[0]), 4 * c.Cols}
		Cast(isa.Portable, op.Float32, from)(&Call{Dst: wide, A: c.A, Rows: c.Rows, Cols: c.Cols})
		c.A = wide
		f(c)
	}
}

func moves(t op.Type) (list []primitive) {
	for _, splat := range []Splat{0, SplatA} {
		list = append(list, primitive{
			Key{Kind: KindCopy, Type: t, Splat: splat},
			func(level isa.Level) Func { return Copy(level, t, splat) },
			cellwise(1, splat), []filler{awkward},
			func(x []grid, i, j int) op.Scalar { return x[1].at(i, j) },
		})
	}
	if t == op.Int64 {
		list = append(list, primitive{
			Key{Kind: KindCount, Type: t}, Count, cellwise(1, SplatA), []filler{ordinary},
			func(x []grid, i, j int) op.Scalar { return op.Of(x[1].at(i, 0).Int64() + int64(j)) },
		})
	}
	return append(list, transposition(t))
}

func transposition(t op.Type) primitive {
	return primitive{
		Key{Kind: KindTranspose, Type: t},
		func(level isa.Level) Func { return Transpose(level, t) },
		func(rows, cols int) []shape { return []shape{{rows, cols}, {cols, rows}} }, []filler{ordinary},
		func(x []grid, i, j int) op.Scalar { return x[1].at(j, i) },
	}
}

func reductions(t op.Type) (list []primitive) {
	extremes := []filler{awkward, rising, falling, blank}
	for _, code := range op.Codes() {
		identity, aggregates := code.Identity(t)
		if !aggregates {
			continue
		}
		fillers := extremes
		switch code { // their results must not depend on the order of the cells
		case op.Add:
			fillers = []filler{whole}
		case op.Mul:
			fillers = []filler{signs}
		}
		list = append(list, primitive{
			Key{Kind: KindReduceRows, Type: t, Code: code},
			func(level isa.Level) Func { return ReduceRows(level, code, t) },
			rowwise(1), fillers,
			func(x []grid, i, _ int) op.Scalar {
				return over(code, identity, x[1].cols, func(k int) op.Scalar { return x[1].at(i, k) })
			},
		}, primitive{
			Key{Kind: KindScan, Type: t, Code: code},
			func(level isa.Level) Func { return Scan(level, code, t) },
			cellwise(1, 0), []filler{awkward},
			func(x []grid, i, j int) op.Scalar {
				return over(code, x[1].at(0, j), i, func(k int) op.Scalar { return x[1].at(k+1, j) })
			},
		})
	}
	return append(list, primitive{
		Key{Kind: KindMagnitudes, Type: t},
		func(level isa.Level) Func { return Magnitudes(level, t) },
		rowwise(1), extremes,
		func(x []grid, i, _ int) op.Scalar {
			return over(op.MaxLeft, op.Int(t, 0), x[1].cols, func(k int) op.Scalar { return op.Abs.Apply(x[1].at(i, k)) })
		},
	})
}

func products(t op.Type) []primitive {
	zero := op.Int(t, 0)
	list := []primitive{{
		Key{Kind: KindDotRows, Type: t},
		func(level isa.Level) Func { return DotRows(level, t) },
		rowwise(2), []filler{whole},
		func(x []grid, i, _ int) op.Scalar {
			return over(op.Add, zero, x[1].cols, func(k int) op.Scalar { return op.Mul.Apply(x[1].at(i, k).To(t), x[2].at(i, k)) })
		},
	}}
	for _, splat := range []Splat{0, SplatB} {
		list = append(list, primitive{
			Key{Kind: KindDotCols, Type: t, Splat: splat},
			func(level isa.Level) Func { return DotCols(level, t, splat) },
			func(rows, cols int) []shape {
				shapes := cellwise(2, splat)(rows, cols)
				shapes[0].rows = 1
				return shapes
			},
			[]filler{whole},
			func(x []grid, _, j int) op.Scalar {
				return over(op.Add, x[0].at(0, j), x[1].rows, func(k int) op.Scalar { return op.Mul.Apply(x[1].at(k, j).To(t), x[2].at(k, j)) })
			},
		})
	}
	return list
}
