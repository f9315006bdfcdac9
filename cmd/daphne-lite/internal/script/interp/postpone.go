package interp

import (
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file decides whether work on single cells is done at once, with known numbers, or is put
// off. It is put off if a GPU has the cells, so that it goes along with the next kernel and nothing
// waits for the device. Where that keeps failing to repay, the host fetches the cells instead.

// A postponing is a call's experience of putting its work off.
type postponing struct {
	listed bool // among the store's postponers

	// These count epochs in a row.
	alone  int // in which there was no other work to go along with
	waited int // for which the host had to wait all the same
}

// mostInVain is the number of those after which a call fetches its operands.
const mostInVain = 12

// postpone notes that c puts its work off in this epoch.
func (c *call) postpone() {
	if !c.postponing.listed {
		c.postponing.listed = true
		c.in.store.postponers = append(c.in.store.postponers, c)
	}
}

// judgePostponers tells the calls that have put off work how their epoch has ended.
func (s *store) judgePostponers(waited bool) {
	inARow := func(count int, again bool) int {
		if again {
			return count + 1
		}
		return 0
	}
	for _, c := range s.postponers {
		c.postponing = postponing{alone: inARow(c.postponing.alone, !s.overlap.beyondCells), waited: inARow(c.postponing.waited, waited)}
	}
	s.postponers = s.postponers[:0]
}

// computesAtOnce reports whether an operation needs no expression, because its operands are
// single cells that are at hand, or are better fetched. With a pending one it fuses with that.
func (c *call) computesAtOnce(result check.Kind, code op.Code, t check.ValueType, args []value) bool {
	if result != check.Scalar && code.Arity() > 1 && isApproximate(code) { // the powers of a matrix have ways of their own
		return false
	}
	if result == check.Scalar && c.in.roundsTwoWays(code, cellType(t)) {
		return standForNumbers(args...)
	}
	atHand := true
	for _, v := range args {
		m := v.matrix()
		if m == nil {
			continue
		}
		if m.array == nil || m.shape().Cells() != 1 {
			return false
		}
		atHand = atHand && c.in.atHand(m, 0, 0)
	}
	if atHand || c.in.store.recording != nil {
		return atHand
	}
	if max(c.postponing.alone, c.postponing.waited) >= mostInVain {
		return true
	}
	c.postpone()
	return false
}

// pendingMap returns x, which is a map of the arguments, as a pending value. A scalar
// that has only been put off fails as a known one would, even if nothing uses it.
func (c *call) pendingMap(t check.Type, x *kernels.Expr, args []value) value {
	v := c.lazy(t, x)
	v.matrix().ofNumbers = standForNumbers(args...)
	if t.Kind == check.Scalar && allOverdue(args) {
		v.matrix().dueAtOnce()
	}
	return v
}

// cellOfArray returns a cell of a numeric array as a known number, or reports that it is better
// left pending. The host takes over a matrix that is read cell by cell for long enough to have
// fetched it all, or whose cells it keeps waiting for.
func (c *call) cellOfArray(v value, row, col int) (value, bool) {
	const (
		leastReads   = 256
		cellsPerRead = 8192 // that can be downloaded in the time of a launch
	)
	if cell, ok := c.cellOnHost(v, row, col); ok || c.in.store.recording != nil {
		return cell, ok
	}
	m := v.matrix()
	m.cellReads++
	if m.cellReads > max(leastReads, m.shape().Cells()/cellsPerRead) || c.postponing.waited >= mostInVain {
		return c.fetchCell(v, row, col), true
	}
	c.postpone()
	return value{}, false
}
