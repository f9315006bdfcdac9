package shard

import (
	"math/bits"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A ledger knows which keys the steps of a sample have drawn. Each rank keeps some of the keys, so
// all the ranks must call the ledger's methods together.
//
// For each key it has a mark, which is 0 until a step draws the key. The mark is then that of the latest
// such step: the step's number plus 1. A ledger that does not keep steps has the mark 1 for them all.
type ledger struct {
	*call
	keepsSteps bool

	// The words are the marks of all this rank's keys if the ledger is dense, and else a hash table.
	words  *array.Array
	dense  bool
	filled int // entries of the table

	sent   *array.Array // a row for each key of a question, with its new mark if the ledger keeps steps
	places []int        // the row of each key in that
	names  []uint64     // by which the keepers know the keys
}

// newLedger returns a ledger for about n keys, of which a rank has at most so many in one question.
// If a limit is given, all keys are below it, and the ledger is dense. It must then keep steps.
func (c *call) newLedger(n, mostAsked int, limit uint64, keepsSteps bool) *ledger {
	l := &ledger{call: c, keepsSteps: keepsSteps, dense: limit > 0}
	l.places, l.names = make([]int, mostAsked), make([]uint64, mostAsked)
	l.sent = c.landing(op.Uint64, array.Shape{Rows: mostAsked, Cols: l.width()})
	if l.dense {
		l.words = l.zeros(int(limit)/c.Ranks + 1)
	} else {
		l.words = l.zeros(2 * l.width() * (n/c.Ranks + 1))
	}
	return l
}

// width returns the words that a key takes with its mark, in a question and in the table.
func (l *ledger) width() int {
	if l.keepsSteps {
		return 2
	}
	return 1
}

func (l *ledger) zeros(n int) *array.Array {
	words := l.temp(op.Uint64, array.Column(n))
	l.lend(words, alloc.Write, array.Grid.Clear)
	return words
}

// lendWords calls f with the cells of a matrix of this rank alone, which have 8 bytes each.
func (c *call) lendWords(a *array.Array, mode alloc.Mode, f func([]uint64)) {
	c.lend(a, mode, func(g array.Grid) { f(op.Cells[uint64](g.Bytes[:8*g.Cells()])) })
}

// note enters keys that consecutive steps have drawn, and sets marks to those that the keys had before.
// The steps of lower ranks must come first.
func (l *ledger) note(marks, keys []uint64, first int) { l.ask(marks, keys, first, true) }

// lookUp sets marks to those of some keys.
func (l *ledger) lookUp(marks, keys []uint64) { l.ask(marks, keys, 0, false) }

// ask takes keys to their keepers, and brings the answers back. After a failure, all those are 0.
func (l *ledger) ask(marks, keys []uint64, first int, notes bool) {
	asking := l.newShuffle(l.sortByKeeper(keys, first))
	if notes && !l.dense {
		l.makeRoom(asking.in[l.Ranks])
	}
	defer l.release(len(l.temps))
	asked := asking.apply(rowsBetween(l.sent, 0, len(keys)))
	answers := l.temp(op.Uint64, array.Column(asked.Shape().Rows))
	l.lendWords(asked, alloc.Read, func(asked []uint64) {
		l.lendWords(answers, alloc.Write, func(answers []uint64) { l.answer(answers, asked, notes) })
	})
	returned := shuffle{l.call, asking.in, asking.out}.apply(answers)
	clear(marks)
	l.lendWords(returned, alloc.Read, func(returned []uint64) {
		for i := range marks {
			marks[i] = returned[l.places[i]]
		}
	})
}

// sortByKeeper puts a question in the matrix that is sent, and returns the ends of each keeper's rows.
func (l *ledger) sortByKeeper(keys []uint64, first int) ends {
	for i, key := range keys {
		l.places[i], l.names[i] = l.locate(key)
	}
	runs, width := placeByRank(l.places[:len(keys)], l.Ranks), l.width()
	l.lendWords(l.sent, alloc.Write, func(sent []uint64) {
		for i, name := range l.names[:len(keys)] {
			row := l.places[i]
			sent[width*row] = name
			if l.keepsSteps {
				sent[width*row+1] = uint64(first + i + 1)
			}
		}
	})
	return runs
}

// locate returns the rank that keeps a key, and the name by which that knows it.
func (l *ledger) locate(key uint64) (keeper int, name uint64) {
	if l.dense {
		return int(key % uint64(l.Ranks)), key / uint64(l.Ranks)
	}
	const mixer = 0xbf58476d1ce4e5b9 // It spreads any keys evenly, and is not the table's multiplier.
	rank, _ := bits.Mul64((key^key>>31)*mixer, uint64(l.Ranks))
	return int(rank), key + 1 // No key has all its bits set, and the table takes no 0.
}

// answer gives the marks of the keys that this rank was asked for, and replaces them if it notes the keys.
func (l *ledger) answer(marks, asked []uint64, notes bool) {
	l.lendWords(l.words, alloc.ReadWrite, func(words []uint64) {
		if !l.dense {
			l.answerFrom(numbering.NewTable(words, l.width()), marks, asked, notes)
			return
		}
		for i := range marks {
			index := asked[2*i]
			marks[i] = words[index]
			if notes {
				words[index] = asked[2*i+1]
			}
		}
	})
}

func (l *ledger) answerFrom(table *numbering.Table, marks, asked []uint64, notes bool) {
	const batch = 256 // of keys, whose entries stay in the cache
	width := l.width()
	for i := range marks {
		marks[i] = asked[width*i]
	}
	for i, name := range marks {
		if i%batch == 0 {
			table.Warm(marks[i:min(i+batch, len(marks))])
		}
		entry := table.Find(name)
		marks[i] = min(entry[0], 1)
		if l.keepsSteps {
			marks[i] = entry[1]
		}
		if !notes {
			continue
		}
		if entry[0] == 0 {
			l.filled++
		}
		entry[0] = name
		if l.keepsSteps {
			entry[1] = asked[2*i+1]
		}
	}
}

// makeRoom enlarges the table if so many more keys could crowd it.
func (l *ledger) makeRoom(more int) {
	most, width := l.filled+more, l.width()
	if most <= l.words.Shape().Rows/width*3/4 {
		return
	}
	old := l.words
	l.words = l.zeros(2 * width * most)
	l.lendWords(old, alloc.Read, func(from []uint64) {
		l.lendWords(l.words, alloc.ReadWrite, func(to []uint64) { numbering.NewTable(from, width).CopyTo(numbering.NewTable(to, width)) })
	})
	old.Close()
}
