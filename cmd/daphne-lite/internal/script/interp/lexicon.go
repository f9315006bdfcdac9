package interp

import (
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/internal/textset"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A lexicon numbers the strings that have been in a matrix, so that kernels can
// move them as integers. The empty string is 0.
type lexicon struct{ textset.Set }

func (l *lexicon) id(s string) op.Scalar    { return op.Of(int64(l.Number(s))) }
func (l *lexicon) text(id op.Scalar) string { return l.Text(int(id.Bits())) }

// ranks returns integers that compare as the strings of x do. The least is 0, and
// they have no gaps.
func (l *lexicon) ranks(x *kernels.Expr) *kernels.Expr {
	return kernels.Custom("strings", op.Int64, x.Shape(), func(result kernels.Grid, operands []kernels.Grid) error {
		type entry struct {
			text string
			code int64 // its place in the order of first appearance
		}
		var distinct []entry
		codes := map[int64]int64{}
		for i := range result.Rows {
			to := kernels.Row[int64](result, i)
			for j, id := range kernels.Row[int64](operands[0], i) {
				code, seen := codes[id]
				if !seen {
					code = int64(len(distinct))
					codes[id] = code
					distinct = append(distinct, entry{l.Text(int(id)), code})
				}
				to[j] = code
			}
		}
		slices.SortFunc(distinct, func(a, b entry) int { return strings.Compare(a.text, b.text) })
		ranks := make([]int64, len(distinct))
		for rank, e := range distinct {
			ranks[e.code] = int64(rank)
		}
		for i := range result.Rows {
			to := kernels.Row[int64](result, i)
			for j, code := range to {
				to[j] = ranks[code]
			}
		}
		return nil
	}, x)
}

// numberedByColumn numbers the strings of each column of x as they first appear in it.
func numberedByColumn(x *kernels.Expr) *kernels.Expr {
	return kernels.Custom("strings", op.Int64, x.Shape(), func(result kernels.Grid, operands []kernels.Grid) error {
		for j := range result.Cols {
			codes := map[int64]int64{}
			for i := range result.Rows {
				id := kernels.Row[int64](operands[0], i)[j]
				if _, seen := codes[id]; !seen {
					codes[id] = int64(len(codes))
				}
				kernels.Row[int64](result, i)[j] = codes[id]
			}
		}
		return nil
	}, x)
}
