package shard

import (
	"math"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A deck is the list of integers that Fisher and Yates's shuffle works on, spread over the ranks. Step k takes
// the integer at the position that it draws, and leaves there the one from position k.
//
// Each rank keeps the positions of its own steps, so it can send the integer that a step leaves along with
// the draw. But an earlier step of the same round may change that integer. So the few steps that draw a position
// within their round go first, and leave only a reference to their own position. The references are
// followed when all the steps are done.
type deck[W word] struct {
	*sampler
	positions *ledger[W]   // in which the mark 0 stands for the position's own number
	marks     []W          // of a block
	near      question[W]  // of the steps that go first, and at last of the references
	taken     *array.Array // by this rank's steps, one block after another
	open      []int        // the rows of that which have a position to look up, and no integer yet
}

// integerMark is the mark of an integer. It is even.
func integerMark[W word](integer int) W { return 2*W(integer) + 2 }

// referenceMark is the mark of whatever a position had at its own step. It is odd.
func referenceMark[W word](position int) W { return 2*W(position) + 1 }

// A question is some positions with their new marks, and the rows in which the answers belong.
type question[W word] struct {
	positions []uint64
	marks     []W
	rows      []int
}

// newQuestion returns one that has room for so many positions.
func newQuestion[W word](most int) question[W] {
	return question[W]{make([]uint64, 0, most), make([]W, 0, most), make([]int, 0, most)}
}

func (q *question[W]) add(position uint64, mark W, row int) {
	q.positions = append(q.positions, position)
	q.marks = append(q.marks, mark)
	q.rows = append(q.rows, row)
}

func (q *question[W]) reset() {
	q.positions, q.marks, q.rows = q.positions[:0], q.marks[:0], q.rows[:0]
}

// sampleIntegers fills this rank's rows of a sample, which has the given ends.
func (c *call) sampleIntegers(mine *array.Array, owners ends) {
	if c.params.(prim.Sampling).Limit().Bits() < math.MaxUint32/2 { // so that every mark fits
		newDeck[uint32](c).takeAll(mine, owners)
	} else {
		newDeck[uint64](c).takeAll(mine, owners)
	}
}

func newDeck[W word](c *call) *deck[W] {
	s, n := c.newSampler(), c.step.Rows
	block := len(s.draws)
	listed, others := int(c.params.(prim.Sampling).DenseLimit(n)), 0
	if listed == 0 {
		listed, others = n, n
	}
	// A list that grew would leave several times its size as garbage, and a rank that collects holds up all the others.
	const usualOpenBlocks = 3
	d := &deck[W]{
		sampler: s, positions: newLedger[W](c, block, listed, others),
		marks: make([]W, block), near: newQuestion[W](block), open: make([]int, 0, usualOpenBlocks*block),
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
	near, end := &d.near, uint64(d.steps)
	near.reset()
	for i, position := range draws {
		if position < end {
			near.add(position, referenceMark[W](first+i), i)
			draws[i] = uint64(first + i) // In the second exchange it swaps its position with itself, and so can stay among the others.
		}
	}
	d.positions.exchange(near.positions, near.marks)

	marks := d.marks[:len(draws)]
	lendCells(d.call, d.positions.list, alloc.Read, func(list []W) { copy(marks, list[firstRow:]) })
	d.positions.exchange(draws, marks)
	for k, i := range near.rows {
		draws[i], marks[i] = near.positions[k], near.marks[k]
	}
	lendCells(d.call, d.taken, alloc.ReadWrite, func(taken []W) { d.store(taken, firstRow, draws, marks) })
}

// store puts what some positions had, given their marks, in the rows from a first one on.
func (d *deck[W]) store(taken []W, firstRow int, positions []uint64, marks []W) {
	taken, positions = taken[firstRow:][:len(marks)], positions[:len(marks)]
	for i, mark := range marks {
		taken[i] = (mark - 1) / 2
		if mark == 0 {
			taken[i] = W(positions[i])
		} else if mark%2 != 0 {
			d.open = append(d.open, firstRow+i)
		}
	}
}

// followReferences replaces each reference that was taken by its integer. One may lead to another, but most do
// not. No two lead to the same position, so it does not matter what a question leaves there.
func (d *deck[W]) followReferences() {
	for q := &d.near; d.countRows(len(d.open))[d.Ranks] > 0; {
		q.reset()
		waiting := max(len(d.open)-len(d.draws), 0)
		lendCells(d.call, d.taken, alloc.Read, func(taken []W) {
			for _, row := range d.open[waiting:] {
				q.add(uint64(taken[row]), 0, row)
			}
		})
		d.open = d.open[:waiting]
		d.positions.exchange(q.positions, q.marks)
		lendCells(d.call, d.taken, alloc.ReadWrite, func(taken []W) {
			for i, row := range q.rows {
				d.store(taken, row, q.positions[i:i+1], q.marks[i:i+1])
			}
		})
	}
}
