package shard

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A deck is the list of integers that Fisher and Yates's shuffle works on, spread over the ranks. Step k takes
// the integer at the position that it draws, and leaves there the one from position k.
//
// Each rank keeps the positions of its own steps, so it can send the integer that a step leaves along with
// the draw. But an earlier step of the same round may draw that position, and change its integer. Those few draws are
// announced first, and the step whose position they name leaves only a reference to it. The references are
// followed when all the steps are done.
type deck[W word] struct {
	*sampler
	positions *ledger[W]   // in which the mark 0 stands for the position's own number
	marks     []W          // of a block
	near      []uint64     // those of its draws that lie within their round
	taken     *array.Array // by this rank's steps, one block after another
	open      []int        // the rows of that which have a position to look up, and no integer yet
}

// integerMark is the mark of an integer. It is even.
func integerMark[W word](integer int) W { return 2*W(integer) + 2 }

// referenceMark is the mark of whatever a position had at its own step. It is odd.
func referenceMark[W word](position int) W { return 2*W(position) + 1 }

// sampleIntegers fills this rank's rows of a sample, which has the given ends.
func (c *call) sampleIntegers(mine *array.Array, owners ends) {
	p, n := c.params.(prim.Sampling), c.step.Rows
	listed, others := int(p.DenseLimit(n)), 0
	if listed == 0 {
		listed, others = n, n
	}
	namesFit := p.Limit().Bits() <= math.MaxUint32
	marksFit := listed < math.MaxUint32/2 // since only the integers of listed positions are ever in a mark
	if namesFit && marksFit {
		newDeck[uint32](c, listed, others).takeAll(mine, owners)
	} else {
		newDeck[uint64](c, listed, others).takeAll(mine, owners)
	}
}

// newDeck returns a deck whose ledger lists so many positions, and has room for about so many others.
func newDeck[W word](c *call, listed, others int) *deck[W] {
	s, n := c.newSampler(), c.step.Rows
	block := len(s.draws)
	// A list that grew would leave several times its size as garbage, and a rank that collects holds up all the others.
	const usualOpenBlocks = 4
	d := &deck[W]{
		sampler: s, positions: newLedger[W](c, block, listed, others),
		marks: make([]W, block), near: make([]uint64, block), open: make([]int, 0, usualOpenBlocks*block),
	}
	lendCells(c, d.positions.list, alloc.Write, func(list []W) {
		for first := c.Rank * block; len(list) > 0; first += c.Ranks * block {
			for i := range list[:block] {
				list[i] = integerMark[W](first + i)
			}
			list = list[block:]
		}
	})
	d.taken = c.landing(op.TypeOf[W](), array.Column(s.share(n)))
	return d
}

// takeAll does all the steps, and brings what they take to the ranks that own their rows.
func (d *deck[W]) takeAll(mine *array.Array, owners ends) {
	var rounds []ends
	for n := d.step.Rows; d.steps < n && d.err == nil; {
		round := d.roundOf(n - d.steps)
		d.takeRound(round, len(rounds)*len(d.draws))
		rounds = append(rounds, round)
	}
	d.followReferences()
	d.positions.close() // so that what follows may have its memory
	collected := d.temp(d.taken.Type(), mine.Shape())
	d.collect(collected, owners, 0, d.taken, rounds)
	d.assign(mine, expr.Cast(expr.Ref(collected), mine.Type()))
}

// takeRound does a round of steps. This rank's have their own positions in its list from a first row on,
// and store what they take from the same row on.
func (d *deck[W]) takeRound(round ends, firstRow int) {
	draws, first := d.draw(round)
	near := below(d.near, draws, uint64(d.steps))
	marks := d.marks[:len(draws)]
	lendCells(d.call, d.positions.list, alloc.Read, func(list []W) { copy(marks, list[firstRow:]) })
	for _, row := range d.positions.announce(near) {
		i := int(row) - firstRow
		marks[i] = referenceMark[W](first + i)
	}
	d.positions.exchange(draws, marks)
	lendCells(d.call, d.taken, alloc.ReadWrite, func(taken []W) { d.store(taken, firstRow, draws, marks) })
}

// below returns the positions that are below an end, in a buffer that has room for all.
func below(buffer, positions []uint64, end uint64) []uint64 {
	kept := 0
	for _, position := range positions {
		buffer[kept] = position // whether it is kept or not, since a branch would often be mispredicted
		if position < end {
			kept++
		}
	}
	return buffer[:kept]
}

// store puts what some positions had, given their marks, in the rows from a first one on.
func (d *deck[W]) store(taken []W, firstRow int, positions []uint64, marks []W) {
	taken, positions = taken[firstRow:][:len(marks)], positions[:len(marks)]
	opened := len(d.open)
	open := reuse.Resized(d.open, opened+len(marks))
	for i, mark := range marks {
		taken[i] = (mark - 1) / 2
		if mark == 0 {
			taken[i] = W(positions[i])
		}
		open[opened] = firstRow + i // as in below, without a branch
		opened += int(mark % 2)
	}
	d.open = open[:opened]
}

// followReferences replaces each reference that was taken by its integer. One may lead to another, but most do
// not. No two lead to the same position, so it does not matter what a question leaves there.
func (d *deck[W]) followReferences() {
	for d.countRows(len(d.open))[d.Ranks] > 0 {
		waiting := max(len(d.open)-len(d.draws), 0)
		rows := d.open[waiting:]
		positions, marks := d.draws[:len(rows)], d.marks[:len(rows)]
		lendCells(d.call, d.taken, alloc.Read, func(taken []W) {
			for i, row := range rows {
				positions[i] = uint64(taken[row])
			}
		})
		clear(marks)
		d.positions.exchange(positions, marks)
		d.open = d.open[:waiting] // Those that stay open overwrite only rows that have been read.
		lendCells(d.call, d.taken, alloc.ReadWrite, func(taken []W) {
			for i, row := range rows {
				d.store(taken, row, positions[i:i+1], marks[i:i+1])
			}
		})
	}
}
