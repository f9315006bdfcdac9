package prim

import (
	"cmp"
	"math"
	"math/bits"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The host has two ways to give a scatter to several threads. If the result is much
// smaller than the values, each task sums a part of them in a copy of its own. Otherwise
// each task owns some rows of the result, reads all the keys, and passes over the others'.
// Neither lets the number of threads change the order of a floating-point sum.
//
// A float32 sum loses accuracy as it grows, and stops at 2^24 times its terms. So the
// copies are of float64, and so are the rows of frequent keys while an owner adds to them.

const (
	scatterTaskCells = 32 << 10 // the least that are worth a task
	runMoves         = 512      // that are worked out at once

	// A worker's room for a run has two columns of positions, and two lists of moves.
	runWords = 6 * runMoves
)

// A hostScatter is one batch of a scatter on the host.
type hostScatter struct {
	*hostCall
	scatter
	movers
	dst       array.Grid
	values    simd.Operand
	positions []positionReader
	room      []int64 // for each worker, that of one run
}

func scatterOnHost(h *hostCall) (err error) {
	s := &hostScatter{hostCall: h, scatter: h.Params.(scatter), dst: h.results[0]}
	if err := s.start(); err != nil {
		return err
	}
	s.movers = moversOf(h.Level(), s.dst.Type, s.dst.Cols)
	if s.room, err = scratch[int64](h, h.Threads()*runWords); err != nil {
		return err
	}
	n := h.Batch.Rows
	if s.byCols {
		return s.putCols(n)
	}
	if copies := s.copies(n); copies > 0 {
		return s.byCopies(n, copies)
	}
	// Every owner reads all the keys, so a few of them are slower than one plain count.
	const leastOwners = 8
	if s.counts() && h.Threads() < leastOwners && s.dst.Pitch == s.dst.Type.Size() {
		counts := op.Cells[int64](s.dst.Bytes)
		return s.eachPositions(part{end: n}, func(_ int, rows, cols []int64) error { return s.count(counts, rows, cols) })
	}
	return s.byOwners(n)
}

// start finds the positions and the values, and has the first batch set the result.
func (s *hostScatter) start() error {
	columns := s.positionColumns()
	for _, g := range s.operands[:columns] {
		s.positions = append(s.positions, positionsIn(s.Level(), g))
	}
	if s.counts() { // which is to add the same 1 again and again
		s.values = simd.Operand{Ptr: unsafe.Pointer(new(int64(1)))}
	} else {
		s.values = rowsOf(s.operands[columns])
	}
	last := s.operands[len(s.operands)-1]
	if s.Batch.Accumulate || !s.isTable() && last.Start() == s.dst.Start() {
		return nil
	}
	const leastBytesEach = 1 << 20
	parts := intmath.Clamp(s.dst.Cells()*s.dst.Type.Size()/leastBytesEach, 1, max(min(s.Threads(), s.dst.Rows), 1))
	return s.inParts(parts, s.dst.Rows, func(p part) error {
		rows := s.dst.RowRange(p.first, p.end)
		if s.isTable() {
			rows.Clear()
		} else {
			s.convert(rows, last.RowRange(p.first, p.end))
		}
		return nil
	})
}

// counts reports whether it is a cross table without weights.
func (s *hostScatter) counts() bool { return len(s.operands) == s.positionColumns() }

// A part is the rows, from first up to end, that one task takes.
type part struct{ number, worker, first, end int }

// inParts cuts n rows into equal parts, and calls f for those in parallel.
// It returns the earliest error.
func (s *hostScatter) inParts(parts, n int, f func(part) error) error {
	if parts == 1 {
		return f(part{end: n})
	}
	failures := make([]error, parts)
	bound := func(i int) int { return n * i / parts }
	err := s.Parallel(s.ctx, parts, func(worker, i int) { failures[i] = f(part{i, worker, bound(i), bound(i + 1)}) })
	return cmp.Or(err, cmp.Or(failures...))
}

// eachPositions calls f, a run at a time and in order, with the positions of a part
// and the number of their first row. Only a cross table has cols.
func (s *hostScatter) eachPositions(p part, f func(first int, rows, cols []int64) error) error {
	room := s.room[p.worker*runWords:]
	for first := p.first; first < p.end; first += runMoves {
		n := min(runMoves, p.end-first)
		var columns [2][]int64
		for i, read := range s.positions {
			columns[i] = read(first, room[i*runMoves:][:n])
		}
		if err := cmp.Or(f(first, columns[0], columns[1]), s.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// eachRun is eachPositions for the moves that they stand for. It stops at a position
// that is out of range.
func (s *hostScatter) eachRun(p part, f func([]move)) error {
	room := asMoves(s.room[p.worker*runWords:][2*runMoves : 4*runMoves])
	return s.eachPositions(p, func(first int, rows, cols []int64) (err error) {
		moves := room[:len(rows)]
		if s.isTable() {
			moves, err = s.movesOfPairs(moves, first, rows, cols)
		} else {
			moves, err = s.movesOfKeys(moves, first, rows)
		}
		f(moves)
		return err
	})
}

func (s *hostScatter) movesOfKeys(moves []move, first int, keys []int64) ([]move, error) {
	limit := uint64(s.dst.Rows)
	if s.byCols {
		limit = uint64(s.dst.Cols)
	}
	for k, key := range keys {
		if uint64(key) >= limit {
			return nil, s.badPosition(key)
		}
		moves[k] = move{to: key, from: int64(first + k)}
	}
	return moves, nil
}

// movesOfPairs leaves out the pairs that lie beyond the table.
func (s *hostScatter) movesOfPairs(moves []move, first int, rows, cols []int64) ([]move, error) {
	height, width := uint64(s.table.Rows), uint64(s.table.Cols)
	cols = cols[:len(rows)]
	n := 0
	for k, row := range rows {
		i, j := uint64(row), uint64(cols[k])
		if i < height && j < width {
			moves[n] = move{to: int64(i*width + j), from: int64(first + k)}
			n++
		} else if least := min(row, cols[k]); least < 0 {
			return nil, s.badPosition(least)
		}
	}
	return moves[:n], nil
}

func (s *hostScatter) badPosition(position int64) error {
	return plan.Fault{Site: s.Step.Site, Primitive: s.Step.Primitive, Detail: position}
}

// wideGrid returns scratch memory for sums.
func (s *hostScatter) wideGrid(rows, cols int) (array.Grid, error) {
	pitch := cols * s.wide.Size()
	bytes, err := scratch[uint8](s.hostCall, rows*pitch)
	return array.Grid{Shape: array.Shape{Rows: rows, Cols: cols}, Type: s.wide, Bytes: bytes, Pitch: pitch}, err
}

// copies returns how many copies of the result are worth their clearing and summing.
func (s *hostScatter) copies(n int) int {
	const most, valuesForEachRow = 32, 8
	if s.put {
		return 0
	}
	copies := min(n/s.dst.Rows/valuesForEachRow, n*s.dst.Cols/scatterTaskCells)
	if !s.dst.Type.IsFloat() { // whose sums are the same in any order
		return min(copies, s.Threads())
	}
	return min(intmath.CeilPow2(copies+1)/2, most)
}

func (s *hostScatter) byCopies(n, copies int) error {
	// Some rows between the copies keep two of them from sharing a line of the cache.
	height := s.dst.Rows + 128/s.dst.Cols
	all, err := s.wideGrid(copies*height, s.dst.Cols)
	if err != nil {
		return err
	}
	sums := func(i int) array.Grid { return all.RowRange(i*height, i*height+s.dst.Rows) }
	if s.wide.IsFloat() {
		fill(op.Cells[float64](all.Bytes), math.Copysign(0, -1)) // adding +0 would change a -0
	} else {
		all.Clear()
	}
	s.convert(sums(0), s.dst)
	err = s.inParts(copies, n, func(p part) error {
		own := all.RowRange(p.number*height, (p.number+1)*height)
		if s.counts() {
			return s.eachPositions(p, func(_ int, rows, cols []int64) error { return s.count(op.Cells[int64](own.Bytes), rows, cols) })
		}
		return s.eachRun(p, func(moves []move) { s.addWide(rowsOf(own), s.values, s.dst.Cols, moves) })
	})
	if err != nil {
		return err
	}
	total, add := rowsOf(sums(0)), simd.Map(s.Level(), op.Add, s.wide, 0)
	for i := 1; i < copies; i++ {
		add(&simd.Call{Dst: total, A: total, B: rowsOf(sums(i)), Rows: 1, Cols: s.dst.Cells()})
	}
	s.convert(s.dst, sums(0))
	return nil
}

// count counts pairs in one pass, which takes half as long as making moves of them.
func (s *hostScatter) count(counts, rows, cols []int64) error {
	height, width := uint64(s.table.Rows), uint64(s.table.Cols)
	cols = cols[:len(rows)]
	for k, row := range rows {
		i, j := uint64(row), uint64(cols[k])
		if i < height && j < width {
			counts[i*width+j]++
		} else if least := min(row, cols[k]); least < 0 {
			return s.badPosition(least)
		}
	}
	return nil
}

func fill[T any](cells []T, value T) {
	for i := range cells {
		cells[i] = value
	}
}

func (s *hostScatter) byOwners(n int) error {
	// An owner has whole strips of rows, so that two seldom write one line of the cache.
	const stripBytes, cachedBytes = 4096, 1 << 20
	shift := bits.Len(uint(stripBytes / (s.dst.Cols * s.dst.Type.Size())))
	owners := intmath.Clamp(n*s.dst.Cols/scatterTaskCells, 1, min(s.Threads(), (s.dst.Rows-1)>>shift+1))
	if s.dst.Cols < vectorCols && len(s.dst.Bytes) <= cachedBytes {
		owners = 1 // passing over a move would take as long as making it
	}
	frequent, err := s.findFrequent(n)
	if err != nil {
		return err
	}
	dst, cols, apply := rowsOf(s.dst), s.dst.Cols, s.add
	if s.put {
		apply = s.copy
	}
	err = s.inParts(owners, n, func(p part) error {
		room := asMoves(s.room[p.worker*runWords:][4*runMoves : runWords])
		return s.eachRun(part{worker: p.worker, end: n}, func(moves []move) {
			if owners > 1 {
				moves = ownedMoves(moves, p.number, owners, shift)
			}
			if frequent != nil {
				var toSums []move
				moves, toSums = frequent.separate(moves, room)
				s.addWide(frequent.sums, s.values, cols, toSums)
			}
			apply(dst, s.values, cols, moves)
		})
	})
	if err == nil && frequent != nil {
		s.narrow(dst, frequent.sums, cols, frequent.back)
	}
	return err
}

// spread hashes a number to 32 bits, by multiplying with 2^64 divided by the golden ratio. That is
// quicker than numbering.Hash. A few strides come out uneven, which costs owners little, but would crowd a table.
func spread(n int64) uint64 { return uint64(n) * 0x9e3779b97f4a7c15 >> 32 }

// ownedMoves keeps the moves to those strips of 1<<shift rows that an owner has.
// It is not inlined, so that its loop has all the registers to itself.
//
//go:noinline
func ownedMoves(moves []move, owner, owners, shift int) []move {
	n := 0
	for _, m := range moves {
		moves[n] = m
		n += oneIf(int(spread(m.to>>(shift&63))*uint64(owners)>>32) == owner)
	}
	return moves[:n]
}

// putCols gives each task some rows of the result, which are columns of the values.
func (s *hostScatter) putCols(n int) error {
	const taskRows = 256
	size := s.dst.Type.Size()
	copyCells := moversOf(s.Level(), s.dst.Type, 1).copy
	failures := make([]error, intmath.CeilDiv(s.dst.Rows, taskRows))
	err := s.Parallel(s.ctx, len(failures), func(worker, task int) {
		failures[task] = s.eachRun(part{worker: worker, end: n}, func(moves []move) {
			for i := task * taskRows; i < min((task+1)*taskRows, s.dst.Rows); i++ {
				copyCells(simd.Operand{Ptr: rowsOf(s.dst).At(i, 0).Ptr, Stride: size}, s.values.At(0, i*size), 1, moves)
			}
		})
	})
	return cmp.Or(err, cmp.Or(failures...))
}
