package interp

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// This file decides what a loop does between its turns. As a rule it flushes the store,
// so that every turn starts from the same state and can reuse the plan of the one before.
// A loop over columns lets the edits of several turns gather instead, and overlap.go has the
// loops without edits whose turns share an epoch.

const (
	// mostGathered is the number of operations from which no further turn joins an epoch.
	mostGathered = 600

	// Each different epoch has its own plan and GPU kernels, which repay their making only if it
	// recurs. After fewPatterns, a loop gathers only fewTurns at a time, which is enough for one
	// whose length varies. After mostPatterns it stops gathering.
	fewPatterns  = 8
	fewTurns     = 8
	mostPatterns = 32
)

// A gathering is what the store knows of an epoch for the sake of loops over columns. It affects only speed.
type gathering struct {
	loop        *loop // that was the latest to start a turn, if that gathers; without one nothing is recorded
	joined      int   // turns that have let the epoch go on
	operations  int
	longestLine int    // the most cells of any row or column that it has made
	bulky       bool   // whether it may need a temporary matrix, of which each turn would add one
	pattern     uint64 // a hash, which is equal for epochs that have the same plan
	parts       []part // that have been read
}

// A part is a range of a matrix.
type part struct {
	of    *matrix
	cells alloc.Range
}

// pause comes before each turn of a loop.
func (in *Interpreter) pause(l *loop) {
	switch s := &in.store; {
	case s.idle():
	case len(s.edits) == 0 && s.joinTurn(l):
	case len(s.edits) == 0:
		in.must(l.pos, s.flush())
	case l.gathers && s.hasRoomForTurn(l):
		s.deadline()
		s.gathering.joined++
	default:
		s.flushEdits()
	}
	in.store.overlap.loop = l
	in.store.gathering.loop = nil
	if l.gathers {
		in.store.gathering.loop = l
	}
	in.poll(l.pos)
}

func (s *store) hasRoomForTurn(l *loop) bool {
	if len(l.patterns) >= fewPatterns && s.gathering.joined >= fewTurns-1 {
		return false
	}
	s.dropDead()
	small := s.gathering.operations < mostGathered && s.assigned < mostEdits/2 // so that the next turn fits whole
	return small && s.hasRoomForLines() && !s.gathering.bulky && !slices.ContainsFunc(s.pending, (*matrix).isBulky)
}

// hasRoomForLines reports whether a temporary row or column for each turn, the next one
// included, would take no more memory than the matrix that is being edited.
func (s *store) hasRoomForLines() bool {
	const harmlessCells = 1 << 16
	target := s.edits[len(s.edits)-1].target
	return s.gathering.longestLine <= max(target.shape().Cells(), harmlessCells)/(s.gathering.joined+2)
}

// isBulky reports whether computing m would take more memory than a row or a column.
func (m *matrix) isBulky() bool {
	if m.array != nil || m.window || isLine(m.shape()) {
		return false
	}
	_, constant := m.expr.Constant()
	return !constant
}

func isLine(shape kernels.Shape) bool { return min(shape.Rows, shape.Cols) <= 1 }

// note mixes into the pattern two numbers on which the plan depends.
func (g *gathering) note(a, b int) {
	const prime = 1099511628211 // of the FNV hash
	g.pattern = ((g.pattern^uint64(a))*prime ^ uint64(b)) * prime
}

// noteCall records a call that has given a matrix.
func (g *gathering) noteCall(c *call, result value, args []value) {
	if g.loop == nil {
		return
	}
	shape := result.shape()
	g.operations++
	g.note(int(c.site), shape.Rows)
	g.note(int(result.Value), shape.Cols)
	if isLine(shape) {
		g.longestLine = max(g.longestLine, shape.Cells())
	} else if !c.builtin.fuses {
		g.bulky = true
	}
	for _, v := range args {
		if m := v.matrix(); m != nil && m.isBulky() && (!c.builtin.fuses || m.shape().Rows != shape.Rows) {
			g.bulky = true
		}
	}
}

// noteRead records which earlier read, if any, was of the same cells. The planner merges those.
func (g *gathering) noteRead(p part) {
	if g.loop == nil {
		return
	}
	i := slices.Index(g.parts, p)
	g.note(i, 0)
	if i < 0 {
		g.parts = append(g.parts, p)
	}
}

// end tells the loop of the epoch, and forgets it.
func (g *gathering) end() {
	if l := g.loop; g.joined > 0 && l != nil && !slices.Contains(l.patterns, g.pattern) {
		l.patterns = append(l.patterns, g.pattern)
		l.gathers = len(l.patterns) < mostPatterns
	}
	*g = gathering{loop: g.loop, parts: g.parts[:0]}
}
