package shard

import (
	"cmp"
	"math"
	"sort"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file sorts and selects down all the rows.

// sortedRows are keys in their order, with the positions that they came from. Positions break
// ties, so the order is the stable one, and equal keys can still be shared among the ranks.
type sortedRows struct{ keys, positions *array.Array }

// sort is a sample sort. Each rank sorts its rows, samples of those give each rank a range
// of the keys, and it sorts what it receives of that range.
func (c *call) sort() bool {
	const unsorted = 1
	c.provideApart()
	e := c.endsOf(unsorted)
	keys, by := c.sortKeys(c.myRows(unsorted, e))
	order := expr.Ref(c.compute(prim.Order(expr.Ref(keys), by)))
	mine := sortedRows{c.takeRows(keys, order), c.compute(plus(order, e[c.Rank]))}

	exchange := c.newHandover(c.cutAt(mine, c.samples(mine, e, by), by))
	received := exchange.apply(mine.keys)
	var result *array.Array
	if descending, isColumn := c.params.(bool); isColumn {
		result = c.compute(prim.Sort(expr.Ref(received), op.PerCol, descending))
	} else {
		result = c.takeRows(exchange.apply(mine.positions), prim.Order(expr.Ref(received), by))
	}
	c.setRows(0, result, c.countRows(result.Shape().Rows))
	return true
}

// sortKeys returns just the columns of x that the call sorts by, and how it does.
func (c *call) sortKeys(x *expr.Expr) (keys *array.Array, by []prim.SortKey) {
	given, isOrder := c.params.([]prim.SortKey)
	if !isOrder {
		given = []prim.SortKey{{Descending: c.params.(bool)}}
	}
	rows := x.Shape().Rows
	keys = c.temp(x.Type(), array.Shape{Rows: rows, Cols: len(given)})
	for i, key := range given {
		column := alloc.Whole(rows, 1)
		c.assign(keys.Window(column.Shift(0, i)), expr.Slice(x, column.Shift(0, key.Col)))
		by = append(by, prim.SortKey{Col: i, Descending: key.Descending})
	}
	return keys, by
}

// samples returns to every rank the same sorted rows, which are spread evenly over those of each.
func (c *call) samples(mine sortedRows, e ends, by []prim.SortKey) sortedRows {
	most := intmath.Clamp(16*c.Ranks, 256, 1024)
	places := c.endsBy(func(rank int) int { return min(e.rows(rank), most) })
	chosen := make([]int64, places.rows(c.Rank))
	for i := range chosen {
		chosen[i] = int64(i * e.rows(c.Rank) / len(chosen))
	}
	at := expr.Ref(c.column(chosen))
	keys, positions := c.stack(c.takeRows(mine.keys, at), places), c.stack(c.takeRows(mine.positions, at), places)
	order := expr.Ref(c.compute(prim.Order(expr.Ref(keys), by)))
	return sortedRows{c.takeRows(keys, order), c.takeRows(positions, order)}
}

// cutAt returns the runs of this rank's sorted rows that go to each rank.
func (c *call) cutAt(mine, samples sortedRows, by []prim.SortKey) ends {
	rows := mine.keys.Shape().Rows
	runs := make(ends, c.Ranks+1)
	runs[c.Ranks] = rows
	myPositions, samplePositions := c.integers(mine.positions), c.integers(samples.positions)
	c.lend(mine.keys, alloc.Read, func(myKeys array.Grid) {
		c.lend(samples.keys, alloc.Read, func(sampleKeys array.Grid) {
			for rank := 1; rank < c.Ranks; rank++ {
				bound := sampleKeys.Rows * rank / c.Ranks
				runs[rank] = sort.Search(rows, func(row int) bool {
					return cmp.Or(compareRows(myKeys, row, sampleKeys, bound, by), cmp.Compare(myPositions[row], samplePositions[bound])) >= 0
				})
			}
		})
	})
	return runs
}

// compareRows orders a row of one grid and a row of another as the sorts do.
func compareRows(g array.Grid, i int, h array.Grid, k int, by []prim.SortKey) int {
	less := func(a, b op.Scalar) bool {
		return op.Lt.Apply(a, b).Bits() != 0 || math.IsNaN(b.Float64()) && !math.IsNaN(a.Float64())
	}
	for _, key := range by {
		a, b := g.At(i, key.Col), h.At(k, key.Col)
		if key.Descending {
			a, b = b, a
		}
		if less(a, b) {
			return -1
		}
		if less(b, a) {
			return 1
		}
	}
	return 0
}

// topK has each rank find the best of its rows, and then all find the best of those.
func (c *call) topK() bool {
	const values, positions = 0, 1
	k := c.shapes[values].Rows
	e, ok := c.endsOfAtLeast(c.balancedEnds(c.step.Rows), k)
	if !ok {
		return false
	}
	c.provideApart()
	mine := c.runApart(e)
	places := c.endsBy(func(rank int) int { return min(e.rows(rank), k) })
	held := places.rows(c.Rank)
	candidates := c.stack(rowsBetween(mine[values], 0, held), places)
	origins := c.stack(c.compute(plus(expr.Ref(rowsBetween(mine[positions], 0, held)), e[c.Rank])), places)

	best, at := prim.TopK(op.PerCol, expr.Ref(candidates), k, prim.WantsLargest(c.params))
	results := c.computeAll(best, expr.Gather(expr.Ref(origins), at, expr.Index(op.PerCol, at.Shape()), false))
	c.setResult(values, results[values])
	c.setResult(positions, results[positions])
	return true
}

// endsOfAtLeast returns the given ends if no rank has fewer rows than the least, and else ends that
// leave some ranks out. It reports false if that would leave only one of several.
func (t *Team) endsOfAtLeast(e ends, least int) (ends, bool) {
	rows := e[t.Ranks]
	for rank := range t.Ranks {
		if e.rows(rank) >= least {
			continue
		}
		working := min(rows/least, t.Ranks)
		if working < 2 {
			return nil, false
		}
		fewer := make(ends, t.Ranks+1)
		for i := range fewer {
			fewer[i] = rows * min(i, working) / working
		}
		return fewer, true
	}
	return e, true
}
