package kernels

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// There are two generators. Philox computes each cell from its position, inside a
// pipeline on any device. The Mersenne Twister runs in sequence on the host, and serves
// only to give the numbers that DAPHNE gives for a seed.

// fresh is the seed that asks for one that is new each time.
const fresh = -1

// keyOf returns Philox's key for a seed.
func keyOf(seed int64) uint64 {
	if seed == fresh {
		return rand.Uint64()
	}
	return uint64(seed)
}

// RandUniform returns uniform values of the bounds' type: floats from low up to high, or
// integers from low to high. They are computed wherever they are used, and take no memory.
//
// A cell depends only on the bounds, the seed and its number in the order of the rows,
// and is the same on every device. All 64 bits of the seed count. The seed -1 asks for
// a fresh one, which the expression then keeps.
func RandUniform(shape Shape, low, high op.Scalar, seed int64) *Expr {
	if failed := checkBounds("randUniform", low, high); failed != nil {
		return failed
	}
	return uniform(shape, low, high, seed)
}

// RandNormal is [RandUniform] for the normal distribution with a mean and a standard
// deviation, which are floats of one type.
func RandNormal(shape Shape, mean, deviation op.Scalar, seed int64) *Expr {
	m, sd := mean.Float64(), deviation.Float64()
	switch {
	case mean.Type() != deviation.Type() || !mean.Type().IsFloat():
		return failedf("randNormal with a mean of %v and a deviation of %v: %w: they must be floats of one type", mean.Type(), deviation.Type(), ErrType)
	case !isFinite(m) || !isFinite(sd) || sd < 0:
		return failedf("randNormal with mean %v and deviation %v: %w: both must be finite, and the deviation not negative", mean, deviation, alloc.ErrRange)
	}
	z := outer(expr.RandomFloats(draw.Normal, mean.Type(), array.Shape(shape), keyOf(seed)))
	if m == 0 && sd == 1 {
		return z
	}
	return with(op.Add, with(op.Mul, z, sd), m)
}

// RandPermutation is [RandUniform] for a column of the Int64 from 0 up to n, each once.
// With [TakeRows], it shuffles.
func RandPermutation(n int, seed int64) *Expr {
	return shuffled(op.Int64, uint64(n), Shape{n, 1}, seed)
}

// Rand returns a matrix of uniform values: floats from low up to high, or integers from
// low to high. With the seed -1 it is [RandUniform]. Of any other seed only the low 32
// bits count, and the host computes the matrix.
func Rand(shape Shape, low, high op.Scalar, seed int64) *Expr {
	if failed := checkBounds("rand", low, high); failed != nil {
		return failed
	}
	if seed == fresh {
		return uniform(shape, low, high, fresh)
	}
	return outer(prim.Rand{Shape: array.Shape(shape), Low: low, High: high, Seed: seed, Density: 1}.Expr())
}

// RandNonZero is [Rand] without 0 for the given fraction of the cells, and 0 in the others.
func RandNonZero(shape Shape, low, high op.Scalar, density float64, seed int64) *Expr {
	switch {
	case low.Float64() == 0 && high.Float64() == 0:
		return failedf("rand from 0 to 0: the bounds are %w, since it draws no 0", alloc.ErrRange)
	case !(density >= 0 && density <= 1):
		return failedf("rand: the fraction of non-zeros, %v, is %w; it must be from 0 to 1", density, alloc.ErrRange)
	}
	if failed := checkBounds("rand", low, high); failed != nil {
		return failed
	}
	p := prim.Rand{Shape: array.Shape(shape), Low: low, High: high, Seed: seed, NonZero: true, Density: density}
	if seed != fresh {
		return outer(p.Expr())
	}
	values := freshNonZeros(shape, low, high)
	if values.Err() != nil || p.Kept() == shape.Cells() {
		return values
	}
	// Each cell has another rank, so exactly as many as are wanted rank low enough.
	ranks := shuffled(op.Int64, uint64(shape.Cells()), shape, fresh)
	kept := Cast(Map(op.Lt, ranks, like(ranks, p.Kept())), values.Type())
	return Where(kept, values, like(values, 0))
}

// Sample returns a column of n uniform values from 0 up to limit. The seed is as for [Rand].
func Sample(limit op.Scalar, n int, withReplacement bool, seed int64) *Expr {
	distinct := limit.Float64()
	switch limit.Type() {
	case op.Float32:
		distinct = 1 << 24
	case op.Float64:
		distinct = 1 << 53
	}
	switch {
	case !(limit.Float64() > 0) || !isFinite(limit.Float64()) || n < 1:
		return failedf("sample %d values below %v: %w: both must be positive and finite", n, limit, alloc.ErrRange)
	case !withReplacement && float64(n) > distinct:
		return failedf("sample %d different values below %v: %w: there are too few", n, limit, alloc.ErrRange)
	case seed == fresh:
		return freshSample(limit, n, withReplacement)
	case withReplacement:
		low, high := boundsBelow(limit)
		return outer(prim.Rand{Shape: array.Column(n), Low: low, High: high, Seed: seed, Density: 1, IsSample: true}.Expr())
	default:
		return outer(prim.Sample(limit, n, seed))
	}
}

// boundsBelow returns the bounds with which [Rand] draws from 0 up to, but not including, limit.
func boundsBelow(limit op.Scalar) (low, high op.Scalar) {
	zero := op.Int(limit.Type(), 0)
	if limit.Type().IsFloat() {
		return zero, limit
	}
	return zero, justBelow(limit)
}

func checkBounds(name string, low, high op.Scalar) *Expr {
	switch {
	case low.Type() != high.Type():
		return failedf("%s from %v to %v: %w", name, low.Type(), high.Type(), ErrType)
	case op.Lt.Apply(high, low).Bits() != 0 || !isFinite(op.Sub.Apply(high, low).Float64()):
		return failedf("%s from %v to %v: the bounds are %w; they must be in order, and a finite way apart", name, low, high, alloc.ErrRange)
	default:
		return nil
	}
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// justBelow returns the greatest value of its type that is less than x.
func justBelow(x op.Scalar) op.Scalar {
	switch x.Type() {
	case op.Float32:
		return op.Of(math.Nextafter32(op.As[float32](x), float32(math.Inf(-1))))
	case op.Float64:
		return op.Of(math.Nextafter(x.Float64(), math.Inf(-1)))
	default:
		return op.FromBits(x.Type(), x.Bits()-1)
	}
}

// uniform is RandUniform for bounds that have been checked.
func uniform(shape Shape, low, high op.Scalar, seed int64) *Expr {
	t := low.Type()
	if low == high {
		return Fill(low, shape)
	}
	if !t.IsFloat() {
		last := uint64(high.Int64() - low.Int64())
		offsets := outer(expr.RandomIntegers(drawnAs(t), last, array.Shape(shape), keyOf(seed)))
		return Cast(Map(op.Add, offsets, Const(low.To(offsets.Type()))), t)
	}
	u := outer(expr.RandomFloats(draw.Unit, t, array.Shape(shape), keyOf(seed)))
	if isUnitInterval(low, high) {
		return u
	}
	x := Map(op.Add, Map(op.Mul, u, Const(op.Sub.Apply(high, low))), Const(low))
	// The sum may have been rounded up to high.
	return Map(op.MinLeft, x, Const(op.Max.Apply(low, justBelow(high))))
}

func isUnitInterval(low, high op.Scalar) bool { return low.Float64() == 0 && high.Float64() == 1 }

// drawnAs returns the type in which integers are drawn for cells of type t.
func drawnAs(t op.Type) op.Type {
	if t == op.Uint64 {
		return t
	}
	return op.Int64
}

// shuffled returns the first cells of a permutation of the integers below count.
func shuffled(t op.Type, count uint64, shape Shape, seed int64) *Expr {
	return Cast(outer(expr.Shuffled(drawnAs(t), count-1, array.Shape(shape), keyOf(seed))), t)
}

// freshNonZeros returns uniform values, none of which is 0.
func freshNonZeros(shape Shape, low, high op.Scalar) *Expr {
	t := low.Type()
	switch {
	case low.Float64() > 0 || high.Float64() < 0 || t.IsFloat() && isUnitInterval(low, high):
		return uniform(shape, low, high, fresh)
	case t.IsFloat(): // a 0 is so rare that any other value in the range can take its place
		x := uniform(shape, low, high, fresh)
		other := cmp.Or(low.Float64(), justBelow(high).Float64(), high.Float64())
		return Where(x, x, Const(op.Float(t, other)))
	default: // one integer fewer is drawn, and those from 0 on move up
		x := uniform(shape, low, justBelow(high), fresh)
		return Map(op.Add, x, Map(op.Ge, x, like(x, 0)))
	}
}

func freshSample(limit op.Scalar, n int, withReplacement bool) *Expr {
	t, shape := limit.Type(), Shape{n, 1}
	switch {
	case withReplacement:
		low, high := boundsBelow(limit)
		return uniform(shape, low, high, fresh)
	case !t.IsFloat():
		return shuffled(t, limit.Bits(), shape, fresh)
	}
	// The multiples of the last gap between floats are all floats, and all different.
	gap := limit.Float64() - justBelow(limit).Float64()
	multiples := uint64(limit.Float64() / gap)
	if uint64(n) > multiples { // only the twister reaches the floats between them
		return outer(prim.Sample(limit, n, rand.Int64()))
	}
	return with(op.Mul, shuffled(t, multiples, shape, fresh), gap)
}
