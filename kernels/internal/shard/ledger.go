package shard

import (
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/prefetch"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A word holds a key or a mark of a ledger. The shorter one halves the bytes that travel.
type word interface{ uint32 | uint64 }

// A ledger has a mark for each key. Each rank keeps some of the keys, so all the ranks must ask together.
//
// The lowest keys are listed: they are dealt to the ranks in blocks, and their marks lie in an array.
// The others are in hash tables, and their marks are at first 0. A ledger that lists no key is a set:
// it ignores the marks that it is given and sets 1, so they need not travel.
type ledger[W word] struct {
	*call
	dealing

	list, table *array.Array // of this rank
	filled      int          // entries of the table

	// These buffers serve one exchange after another. A question has a row for each key: its name, and perhaps its new mark.
	labels   []label[W] // of this rank's keys
	sent     []W        // this rank's question, in a run for each keeper
	asked    []W        // its runs of all the ranks' questions
	unlisted []int      // the rows of those that are for the table
	answers  []W        // to what was asked
	returned []W        // the answers to what was sent
}

// newLedger returns a ledger that lists so many keys, and has room for about so many others. The block
// is a power of two. The caller must set the list's first marks.
func newLedger[W word](c *call, block, listed, others int) *ledger[W] {
	l := &ledger[W]{call: c, dealing: newDealing(c.Ranks, block, listed)}
	l.list = c.landing(op.TypeOf[W](), array.Column(l.listLength()))
	l.table = l.newTable(others/c.Ranks + 1)
	return l
}

func (l *ledger[W]) close() {
	l.list.Close()
	l.table.Close()
}

func (l *ledger[W]) isSet() bool { return l.listed == 0 }

// width returns the words that a key takes with its mark, in a question and in the table.
func (l *ledger[W]) width() int {
	if l.isSet() {
		return 1
	}
	return 2
}

// exchange gives each key its new mark, and replaces that by the one that the key had. The keys take their
// turns in order, and those of lower ranks first. A keeper that has failed answers 0.
func (l *ledger[W]) exchange(keys []uint64, marks []W) {
	asking := l.ask(keys, marks, l.width())
	if l.err != nil {
		clear(marks)
		return
	}
	l.answers = reuse.Resized(l.answers, asking.in[l.Ranks])
	l.returned = reuse.Resized(l.returned, len(keys))
	l.answer(l.answers, l.asked)
	asking.back().trade(op.Bytes(l.answers), op.Bytes(l.returned), 1, op.TypeOf[W]())
	labels, returned, runs := l.labels, l.returned, asking.out
	marks = marks[:len(labels)]
	for i := range labels {
		marks[i] = returned[labels[i].row(runs)]
	}
}

// announce tells each keeper the names of some of its keys, and changes no mark. It returns
// those that this rank is told, which last until the next exchange.
func (l *ledger[W]) announce(keys []uint64) (names []W) {
	l.ask(keys, nil, 1)
	return l.asked
}

// ask sends this rank's question and receives those of the others, unless a rank has failed. The marks go only in rows of two words.
func (l *ledger[W]) ask(keys []uint64, marks []W, width int) handover {
	asking := l.newHandover(l.sortByKeeper(keys, marks, width))
	l.asked = reuse.Resized(l.asked, width*asking.in[l.Ranks])
	if l.err == nil {
		asking.trade(op.Bytes(l.sent), op.Bytes(l.asked), width, op.TypeOf[W]())
	}
	return asking
}

// sortByKeeper writes the question that is sent, and returns the ends of each keeper's rows.
func (l *ledger[W]) sortByKeeper(keys []uint64, marks []W, width int) ends {
	l.labels = reuse.Resized(l.labels, len(keys))
	l.sent = reuse.Resized(l.sent, width*len(keys))
	labels, sent := l.labels, l.sent
	runs := labelAll(l.dealing, labels, keys)
	if width == 1 {
		for i := range labels {
			sent[labels[i].row(runs)] = labels[i].name
		}
		return runs
	}
	marks = marks[:len(labels)]
	for i := range labels {
		row := labels[i].row(runs)
		sent[2*row], sent[2*row+1] = labels[i].name, marks[i]
	}
	return runs
}

// answer does this rank's part of an exchange.
func (l *ledger[W]) answer(marks, asked []W) {
	l.unlisted = l.unlisted[:0]
	if l.isSet() {
		for row := range marks {
			l.unlisted = append(l.unlisted, row)
		}
	} else {
		lendCells(l.call, l.list, alloc.ReadWrite, func(list []W) { l.answerFromList(list, marks, asked) })
	}
	l.makeRoom(len(l.unlisted))
	lendCells(l.call, l.table, alloc.ReadWrite, func(words []W) { l.answerFromTable(numbering.NewTable(words, l.width()), marks, asked) })
	if l.idle() {
		clear(marks)
	}
}

// answerFromList answers for the listed keys, and notes the rows of the others.
func (l *ledger[W]) answerFromList(list, marks, asked []W) {
	listed := W(l.listed)
	for row := range marks {
		if row%prefetch.Run == 0 {
			prefetch.Ahead(list, asked[2*row:], 2)
		}
		if name := asked[2*row]; name < listed {
			marks[row], list[name] = list[name], asked[2*row+1]
		} else {
			l.unlisted = append(l.unlisted, row)
		}
	}
}

func (l *ledger[W]) answerFromTable(table *numbering.Table[W], marks, asked []W) {
	var names [256]W // of a batch, whose entries stay in the cache
	width := l.width()
	for rows := range slices.Chunk(l.unlisted, len(names)) {
		for k, row := range rows {
			names[k] = asked[width*row]
		}
		table.Warm(names[:len(rows)])
		for k, row := range rows {
			marks[row] = l.enter(table.Find(names[k]), asked[width*row:][:width])
		}
	}
}

// enter puts a row of a question in its entry of the table, and returns the mark that was there.
func (l *ledger[W]) enter(entry, row []W) W {
	if entry[0] == 0 {
		l.filled++
	}
	mark := min(entry[0], 1)
	entry[0] = row[0]
	if len(row) > 1 {
		mark, entry[1] = entry[1], row[1]
	}
	return mark
}

// newTable returns the words of a table that so many keys fill by half.
func (l *ledger[W]) newTable(keys int) *array.Array {
	words := l.temp(op.TypeOf[W](), array.Column(2*l.width()*keys))
	l.lend(words, alloc.Write, array.Grid.Clear)
	return words
}

// makeRoom enlarges the table if so many more keys could crowd it.
func (l *ledger[W]) makeRoom(more int) {
	most := l.filled + more
	if most <= l.table.Shape().Rows/l.width()*3/4 {
		return
	}
	old := l.table
	l.table = l.newTable(most)
	lendCells(l.call, old, alloc.Read, func(from []W) {
		lendCells(l.call, l.table, alloc.ReadWrite, func(to []W) {
			numbering.NewTable(from, l.width()).CopyTo(numbering.NewTable(to, l.width()))
		})
	})
	old.Close()
}
