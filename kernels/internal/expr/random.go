package expr

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// RandomFloats returns the first cells that a seed gives under a law of floats.
func RandomFloats(law draw.Law, t op.Type, shape array.Shape, seed uint64) *Expr {
	return random(law, t, shape, draw.Stream{Seed: seed, Pitch: uint64(shape.Cols)})
}

// RandomIntegers returns uniform cells from 0 to last, of type Int64 or Uint64.
func RandomIntegers(t op.Type, last uint64, shape array.Shape, seed uint64) *Expr {
	law := draw.Narrow
	if last > math.MaxUint32 {
		law = draw.Wide
	}
	return random(law, t, shape, draw.Stream{Seed: seed, Pitch: uint64(shape.Cols), Last: last})
}

// Shuffled is [RandomIntegers] for the first cells of a permutation. The shape must not
// have more cells than that.
func Shuffled(t op.Type, last uint64, shape array.Shape, seed uint64) *Expr {
	return random(draw.Shuffled, t, shape, draw.Stream{Seed: seed, Pitch: uint64(shape.Cols), Last: last})
}

func random(law draw.Law, t op.Type, shape array.Shape, s draw.Stream) *Expr {
	if array.IsNarrow(t) {
		return failedOnNarrow(t)
	}
	x := newExpr(plan.Random, t, shape)
	if x.node.Kind == plan.Random { // and neither empty nor too large
		x.node.Law = law
		x.node.Gaps = s.Pitch != uint64(shape.Cols)
		x.detail = &detail{stream: s}
	}
	return x
}

// randomPart returns a range of a Random node as another.
func (x *Expr) randomPart(r alloc.Range) *Expr {
	s := x.detail.stream
	s.Origin += uint64(r.Row0)*s.Pitch + uint64(r.Col0)
	part := random(x.node.Law, x.Type(), array.ShapeOf(r), s)
	part.node.Site = x.node.Site
	return part
}
