package plan_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

var update = flag.Bool("update", false, "rewrite testdata/plans.golden; read the difference before you commit it")

type example struct {
	title   string
	unfused bool
	roots   []*expr.Expr
	strips  bool // whether the roots go into columns of a matrix that the caller has
}

// examples returns graphs on X and Y, 1000x64; W, 64x8; A, 600x600; and L, 8x5000.
func examples(t *testing.T) []example {
	input := func(rows, cols int) *expr.Expr {
		storage, err := alloc.Wrap(make([]byte, rows*cols*8), rows, cols, 8, cols*8)
		if err != nil {
			t.Fatal(err)
		}
		a, err := array.ViewOf(storage, op.Float64, alloc.Whole(rows, cols))
		if err != nil {
			t.Fatal(err)
		}
		return expr.Ref(a)
	}
	x, y, w, a, long := input(1000, 64), input(1000, 64), input(64, 8), input(600, 600), input(8, 5000)
	apply, product, transpose := expr.Map, expr.MatMul, expr.Transpose
	sum := func(axis op.Axis, x *expr.Expr) *expr.Expr { return expr.Reduce(op.Add, axis, x) }
	rows := func(x *expr.Expr, from, to int) *expr.Expr {
		return expr.Slice(x, alloc.Range{Row0: from, Row1: to, Col1: x.Shape().Cols})
	}
	two := expr.Const(op.Of(2.0))
	e := apply(op.Exp, product(x, w))
	p := apply(op.Div, e, sum(op.PerRow, e))
	scaled, square := apply(op.Mul, x, two), product(a, a)
	values, vectors := prim.EigenSym(apply(op.Add, a, transpose(a)))
	column := func(j int) *expr.Expr { return expr.Slice(x, alloc.Whole(1000, 1).Shift(0, j)) }
	first := apply(op.Mul, column(0), two)
	second := apply(op.Add, first, column(1))
	regrouped, doubled := expr.Reshape(square, array.Shape{Rows: 3600, Cols: 100}), apply(op.Mul, square, two)
	halfOfDoubled := func(from int) *expr.Expr { return expr.Slice(doubled, alloc.Whole(600, 300).Shift(0, from)) }
	halfOfSum := func(from int) *expr.Expr {
		return expr.Slice(apply(op.Add, square, a), alloc.Whole(600, 300).Shift(0, from))
	}
	cell, iterated := input(1, 1), x
	for range 7 {
		iterated = apply(op.Mul, apply(op.Sin, iterated), apply(op.Cos, iterated))
	}
	fused := func(title string, roots ...*expr.Expr) example { return example{title: title, roots: roots} }
	return []example{
		fused("elementwise work is one pass, which may overwrite its operands: sqrt(X * 2 + Y)", apply(op.Sqrt, apply(op.Add, scaled, y))),
		{title: "unfused, each operation is a step: X * 2 + Y", unfused: true, roots: []*expr.Expr{apply(op.Add, scaled, y)}},
		fused("equal nodes are one, and transposes cancel: exp(X) + exp(t(t(X)))", apply(op.Add, apply(op.Exp, x), apply(op.Exp, transpose(transpose(x))))),
		fused("outputs that read the same rows share a pass: X * 2, sum(X, 1), sum(Y)", scaled, sum(op.PerCol, x), sum(op.All, y)),
		fused("narrow products and row sums fuse: E = exp(X @ W); W - t(X) @ (E / sum(E, 0))", apply(op.Sub, w, product(transpose(x), p))),
		fused("a column sum ends a stage, and what is cheap is computed again: Z = X * 2; Z - sum(Z, 1)", apply(op.Sub, scaled, sum(op.PerCol, scaled))),
		fused("what is costly is stored instead: E = exp(X @ W); E - sum(E, 1)", apply(op.Sub, e, sum(op.PerCol, e))),
		fused("a row too long to hold takes two passes: L / sum(L, 0)", apply(op.Div, long, sum(op.PerRow, long))),
		fused("a mask is not tested again: (X < 2) != 0 || abs(Y < X)",
			apply(op.Or, apply(op.Ne, apply(op.Lt, x, two), expr.Const(op.Of(0.0))), apply(op.Abs, apply(op.Lt, y, x)))),
		fused("a product with a vector is a sum: X @ W[, 0]", product(x, expr.Slice(w, alloc.Whole(64, 1)))),
		fused("a large product is a primitive, and reads a transpose where it lies: exp(A) @ t(A)", product(apply(op.Exp, a), transpose(a))),
		fused("a slice of a product is a smaller product: (A @ A)[0:2, ]", rows(square, 0, 2)),
		fused("unless the whole is wanted too: P = A @ A; P, exp(P[0:2, ])", square, apply(op.Exp, rows(square, 0, 2))),
		fused("or the slices overlap: P = A @ A; P[1:600, ] - P[0:599, ]", apply(op.Sub, rows(square, 1, 600), rows(square, 0, 599))),
		fused("a slice of a primitive is read where it lies: sum(cumSum(X)[990:1000, ])", sum(op.All, rows(prim.Scan(op.Add, x), 990, 1000))),
		fused("a primitive runs once for all its results: w, V = eigen(A + t(A)); V * t(w)", apply(op.Mul, vectors, transpose(values))),
		fused("a result that nothing wants is freed at once: w, V = eigen(A + t(A)); w", values),
		fused("a reshape is written in its new shape: reshape(X * 2, 64, 1000)", expr.Reshape(scaled, array.Shape{Rows: 64, Cols: 1000})),
		fused("a primitive's result is read in another shape where it lies: R = reshape(A @ A, 3600, 100); reshape(R / sum(R, 0), 600, 600)",
			expr.Reshape(apply(op.Div, regrouped, sum(op.PerRow, regrouped)), a.Shape())),
		fused("unless the caller gets it, who may have gaps between its rows: P = A @ A; P, sum(reshape(P, 3600, 100), 0)", square, sum(op.PerRow, regrouped)),
		fused("slices of the same rows share a pass: P = A @ A * 2; t(P[, 0:300]) @ P[, 300:600]",
			product(transpose(halfOfDoubled(0)), halfOfDoubled(300))),
		fused("slices that primitives read are computed together, in place: cumSum((A @ A + A)[, 0:300]), cumSum((A @ A + A)[, 300:600])",
			prim.Scan(op.Add, halfOfSum(0)), prim.Scan(op.Add, halfOfSum(300))),
		fused("a shared operand counts once towards a pipeline's size: X = sin(X) * cos(X), seven times", iterated),
		fused("a quotient by a power of two is a product: X / 2", apply(op.Div, x, two)),
		fused("one cell may be computed in place: c = X[0, 0]; c * c + 2", apply(op.Add, apply(op.Mul, cell, cell), two)),
		fused("equal views are one load: X[, 3] * X[, 3]", apply(op.Mul, column(3), column(3))),
		fused("columns share a pass, since they share lines of the cache: X[, 0] * 2, sum(X[, 1])", first, sum(op.All, column(1))),
		{
			title: "so do assignments to columns that build on each other: F[, 0] = X[, 0] * 2; F[, 1] = F[, 0] + X[, 1]; F[, 2] = F[, 1] - F[, 0]",
			roots: []*expr.Expr{first, second, apply(op.Sub, second, first)}, strips: true,
		},
	}
}

// show returns all that the engine learns from a plan.
func show(p *plan.Plan) string {
	var out strings.Builder
	for _, s := range p.Steps {
		fmt.Fprintf(&out, "%s, frees %v", s.Name, s.Last)
		for _, o := range s.Operands {
			if reusable := p.Slots[o.Slot].Reusable; o.Written && reusable != nil {
				fmt.Fprintf(&out, ", m%d may overwrite %v", o.Slot, reusable)
			}
		}
		if s.Prepares {
			out.WriteString(", for the host")
		}
		out.WriteString(":\n" + p.Describe(s))
	}
	fmt.Fprintf(&out, "outputs %v\n", p.Outputs)
	return out.String()
}

func TestGoldenPlans(t *testing.T) {
	const path = "testdata/plans.golden"
	var got []string
	for _, c := range examples(t) {
		var g expr.Graph
		if err := g.Build(c.roots); err != nil {
			t.Fatal(err)
		}
		for i := range g.Nodes {
			if n := &g.Nodes[i]; n.Kind == plan.Result && c.strips {
				n.Kind, n.Strip = plan.Into, true
			}
		}
		target := plan.Target{RowWidth: 4096, NarrowCells: 64 * 64, Primitives: prim.ForPlanner(), Unfused: c.unfused}
		target.Declines = func(s *plan.Step) bool { return s.Name == "eigen" } // as a GPU without cuSOLVER does
		got = append(got, "== "+c.title+"\n"+show(plan.New(g.Nodes, target)))
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(got, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range got {
		if !strings.Contains(string(want), text) {
			t.Errorf("this plan is not in %s:\n%s", path, text)
		}
	}
}
