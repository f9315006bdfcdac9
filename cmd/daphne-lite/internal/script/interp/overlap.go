package interp

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file lets a few turns of a loop share an epoch, in two cases.
//
// If they work on large matrices a row at a time, they become one pipeline, and so one pass
// over memory. If they work only on single cells, which are pending only where a GPU has them,
// they become one launch.

const (
	largeCells = 1 << 18 // from which a matrix is beyond the caches nearest to a core

	// These keep the turns of a pass within what the planner puts into one pipeline.
	mostPassTurns = 4
	mostPassCalls = 32
	foldedCols    = 4096 // of a row that is aggregated

	mostCellTurns = 16
)

// An overlap is what is known of the work in an epoch.
type overlap struct {
	loop   *loop // whose turn began the epoch, or nil
	joined int   // later turns
	calls  int

	beyondCells bool // whether any operand or result has more than one cell
	large       bool // whether any result is large
	crossesRows bool // whether a large matrix is needed other than row by row
}

func isLarge(shape kernels.Shape) bool { return shape.Cells() > largeCells }

// joinTurn lets the next turn of a loop join the epoch if that repays, and reports whether it has.
func (s *store) joinTurn(l *loop) bool {
	o := &s.overlap
	if o.loop != l || !o.large && o.beyondCells {
		return false
	}
	if o.large && o.joined > 0 && o.crossesRows {
		l.apart = true // which its first turn did not show
	}
	if !o.hasRoom() {
		return false
	}
	s.deadline()
	o.joined++
	return true
}

// hasRoom reports whether another turn would share the epoch's pass or its launch.
func (o *overlap) hasRoom() bool {
	turns := o.joined + 1
	if !o.large {
		return turns < mostCellTurns
	}
	return !o.crossesRows && !o.loop.apart && turns < mostPassTurns && o.calls+o.calls/turns <= mostPassCalls
}

// noteCall records a call that has given a matrix of some shape.
func (o *overlap) noteCall(c *call, result kernels.Shape, args []value) {
	o.calls++
	o.beyondCells = o.beyondCells || result.Cells() > 1
	if isLarge(result) {
		o.large = true
		o.crossesRows = o.crossesRows || !c.builtin.fuses
	}
	for _, v := range args {
		if shape := v.shape(); isLarge(shape) {
			byRows := shape.Rows == result.Rows && (shape.Cols == result.Cols || shape.Cols <= foldedCols)
			o.crossesRows = o.crossesRows || !c.builtin.fuses || !byRows
		}
	}
}

// noteSlice records that a range of m is taken. Of a pending matrix, only a sliver can be
// computed again for less than it takes to store it all.
func (o *overlap) noteSlice(m *matrix, r alloc.Range) {
	const sliver = 32 // times smaller than its matrix
	if shape := m.shape(); m.array == nil && !m.window && isLarge(shape) && r.Rows()*r.Cols() > shape.Cells()/sliver {
		o.crossesRows = true
	}
}

// noteGather records that the cells of a matrix are taken by their positions.
func (o *overlap) noteGather(of kernels.Shape) { o.crossesRows = o.crossesRows || isLarge(of) }
