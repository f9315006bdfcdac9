package prim

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/reuse"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
	"github.com/daphne-lite/daphne-lite/kernels/internal/sorting"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// The host keeps a shortlist for each line, and a limit that a cell must pass to join
// it. Vector code finds the best cell of each short run of a tile. The k-th best of
// those is a limit too, so at most about k runs of a tile are looked at cell by cell,
// even if the line is sorted the wrong way.

func topKOnHost(h *hostCall) error { return h.topKJob(h.Batch.Operands[2]).onHost(h) }

func (j topKJob) onHost(h *hostCall) error {
	if wideKeys(j.typ) {
		return shortlistLines[uint64](h, j)
	}
	return shortlistLines[uint32](h, j)
}

// stripEntries is about the most entries that the lists of one strip of lines should have.
const stripEntries = 1 << 20

func shortlistLines[K key](h *hostCall, j topKJob) error {
	reader, err := newLineReader[K](h, j.lines, lineLimits{leastPart: 64 * j.k, mostLines: intmath.CeilDiv(stripEntries, 2*j.k)})
	if err != nil {
		return err
	}
	if err := j.reserveLists(h, min(h.Threads(), reader.tasks())); err != nil {
		return err
	}
	sieveOf := perWorker(h, func() *sieve[K] { return newSieve(h, j, reader) })
	if reader.parts == 1 {
		return h.Parallel(h.ctx, reader.tasks(), func(worker, task int) { sieveOf(worker).selectFrom(worker, reader.cellsOf(task)) })
	}

	// The lines are too few to give each worker its own.
	lists := make([][]shortlist[K], reader.tasks())
	err = h.Parallel(h.ctx, reader.tasks(), func(worker, task int) {
		part := reader.cellsOf(task)
		lists[task] = make([]shortlist[K], part.Rows())
		sieveOf(worker).fill(worker, lists[task], part)
	})
	if err != nil {
		return err
	}
	return h.Parallel(h.ctx, j.lines.Rows, func(worker, line int) {
		list := partOf(reader, lists, line, 0)
		for part := 1; part < reader.parts; part++ {
			list.entries = append(list.entries, partOf(reader, lists, line, part).entries...)
		}
		sieveOf(worker).finish(list, line)
	})
}

// reserveLists asks the host's budget for the room that so many large lists take, and never
// touches it. The lists are on Go's heap, where too large a one would end the process.
func (j topKJob) reserveLists(h *hostCall, lists int) error {
	const entryWords = 6 // with what sorting it takes
	entries := min(2*j.k, j.held()+j.lines.Cols)
	if entries <= stripEntries {
		return nil
	}
	_, err := scratch[uint64](h, lists*entries*entryWords)
	return err
}

// An entry is a cell that may be among the best. The best has the least key.
type entry[K key] struct {
	key, cell K
	position  int
}

// A shortlist has all the cells so far that may be among the best k of a line. Entries
// with equal keys are in the order of their positions.
type shortlist[K key] struct {
	entries []entry[K]
	limit   K    // the greatest key that can still join
	closed  bool // whether not even the least key can
}

// demand lets only keys that are less than the given one join.
func (l *shortlist[K]) demand(worst K) {
	l.closed = l.closed || worst == 0
	l.limit = min(l.limit, worst-1)
}

// A sieve is one worker's means of filling shortlists.
type sieve[K key] struct {
	topKJob
	reader  *lineReader[K]
	level   isa.Level
	sorters sorting.Workers

	// nanShift is subtracted from each key. NaN has the least of the descending keys,
	// and so wraps around to the greatest.
	nanShift K

	run         int       // the length of a run
	bestOfRuns  simd.Func // which passes over NaN
	call        simd.Call
	vectorBytes int

	// This memory is used again and again.
	runKeys, cellKeys []K            // for a tile of one line
	passing           []K            // for lowerLimit
	listKeys          []K            // for keysOf
	order             []uint64       // for finish
	lists             []shortlist[K] // for selectFrom
}

func newSieve[K key](h *hostCall, job topKJob, reader *lineReader[K]) *sieve[K] {
	s := &sieve[K]{topKJob: job, reader: reader, level: h.Level(), sorters: oneWorker{h.Level()}}
	tileLength := reader.tileLength
	if job.lines.Rows == 1 { // the other workers have nothing else to do by then
		s.sorters = h.Executor
	}
	code := op.MinNumber
	if s.largest {
		code = op.MaxNumber
		s.nanShift = K(oneIf(s.typ.IsFloat()))
	}
	s.bestOfRuns = simd.ReduceRows(s.level, code, s.typ)
	s.vectorBytes = simd.Lanes(s.level, s.typ) * s.typ.Size()
	// This balances the work on all the runs against that on the cells of k of them.
	s.run = intmath.Clamp(intmath.CeilPow2(int(math.Sqrt(float64(2*tileLength/s.k)))), 8, 256)
	s.runKeys = make([]K, tileLength/s.run)
	s.cellKeys = make([]K, tileLength)
	s.passing = make([]K, 2*tileLength)
	return s
}

func (s *sieve[K]) toKeys(keys, cells []K) []K {
	keys = keys[:len(cells)]
	sorting.ToKeys(s.level, s.typ, keys, cells, s.largest)
	return keys
}

// selectFrom writes the results of the lines of a strip.
func (s *sieve[K]) selectFrom(worker int, strip alloc.Range) {
	if s.reader.whole() { // one list serves them all in turn
		s.lists = reuse.Resized(s.lists, 1)
		list := &s.lists[0]
		s.reader.read(worker, strip, func(line, _ int, cells []K) {
			s.start(list, line, true)
			s.offer(list, 0, cells)
			s.finish(list, line)
		})
		return
	}
	s.lists = reuse.Resized(s.lists, strip.Rows())
	s.fill(worker, s.lists, strip)
	for i := range s.lists {
		s.finish(&s.lists[i], strip.Row0+i)
	}
}

// fill makes a list for each line in a part of a strip.
func (s *sieve[K]) fill(worker int, lists []shortlist[K], part alloc.Range) {
	for i := range lists {
		s.start(&lists[i], part.Row0+i, part.Col0 == 0)
	}
	s.reader.read(worker, part, func(line, first int, cells []K) { s.offer(&lists[line-part.Row0], first, cells) })
}

// start readies a list for a part of a line. The earlier results join that of the first
// part, and set the limit of all.
func (s *sieve[K]) start(l *shortlist[K], line int, firstPart bool) {
	l.entries = slices.Grow(l.entries[:0], min(s.crowded()+s.run, s.held()+s.lines.Cols))
	l.limit, l.closed = ^K(0), false
	if s.seen == 0 {
		return
	}
	earlier := func(rank int) entry[K] {
		cell := cellAt[K](&s.values, line, rank)
		key := s.toKeys(s.cellKeys, unsafe.Slice(cell, 1))[0] - s.nanShift
		return entry[K]{key, *cell, int(*cellAt[int64](&s.positions, line, rank))}
	}
	for rank := 0; firstPart && rank < s.held(); rank++ {
		l.entries = append(l.entries, earlier(rank))
	}
	if s.held() == s.k {
		l.demand(earlier(s.k - 1).key)
	}
}

// offer adds those of the next cells of a line that may be among the best.
func (s *sieve[K]) offer(l *shortlist[K], first int, cells []K) {
	runs := len(cells) / s.run
	if runs < 2*s.k && l.limit == ^K(0) { // too few runs would be ruled out
		keys := s.toKeys(s.cellKeys, cells)
		s.lowerLimit(l, keys)
		s.admit(l, first, cells, keys)
		return
	}
	admit := func(from, to int) {
		if !l.closed {
			s.admit(l, first+from, cells[from:to], s.toKeys(s.cellKeys, cells[from:to]))
		}
	}
	if runs > 0 && !l.closed {
		keys := s.keysOfRuns(cells, runs)
		s.lowerLimit(l, keys)
		for i, key := range keys {
			if key-s.nanShift <= l.limit {
				admit(i*s.run, (i+1)*s.run)
			}
		}
	}
	if runs*s.run < len(cells) {
		admit(runs*s.run, len(cells))
	}
}

// keysOfRuns returns the key of the best cell of each run.
func (s *sieve[K]) keysOfRuns(cells []K, runs int) []K {
	const readAhead = 4096 // bytes
	size := int(unsafe.Sizeof(cells[0]))
	best := s.runKeys[:runs]
	s.call = simd.Call{
		Dst:  simd.Operand{Ptr: unsafe.Pointer(&best[0]), Stride: size},
		A:    simd.Operand{Ptr: unsafe.Pointer(&cells[0]), Stride: s.run * size},
		Rows: runs, Cols: s.run,
		Ahead: uintptr(unsafe.Pointer(&cells[0])) + readAhead, AheadStep: s.vectorBytes,
	}
	s.bestOfRuns(&s.call)
	return s.toKeys(best, best)
}

// lowerLimit lowers the limit to the k-th best of the keys of some different cells.
func (s *sieve[K]) lowerLimit(l *shortlist[K], keys []K) {
	passing, spare := s.passing[:len(keys)], s.passing[len(keys):]
	limit, shift, count := l.limit, s.nanShift, 0
	for _, key := range keys {
		passing[count] = key - shift
		count += oneIf(key-shift <= limit)
	}
	if count >= s.k {
		l.limit, _ = sorting.Select(s.level, passing[:count], spare, s.k-1)
	}
}

// admit adds the cells whose keys are within the limit.
func (s *sieve[K]) admit(l *shortlist[K], first int, cells, keys []K) {
	count := len(l.entries)
	entries := slices.Grow(l.entries, len(cells))[:count+len(cells)]
	limit, shift, position := l.limit, s.nanShift, s.seen+first
	for i, key := range keys {
		entries[count] = entry[K]{key - shift, cells[i], position + i}
		count += oneIf(key-shift <= limit)
	}
	l.entries = entries[:count]
	if count >= s.crowded() {
		s.trim(l)
	}
}

// crowded returns the number of entries at which a list is trimmed.
func (s *sieve[K]) crowded() int { return 2*s.k + s.run }

// keysOf returns a copy of the keys of a list, which lasts until the next call. It has the
// capacity for as many again.
func (s *sieve[K]) keysOf(l *shortlist[K]) []K {
	keys := slices.Grow(s.listKeys[:0], 2*len(l.entries))[:len(l.entries)]
	for i := range keys {
		keys[i] = l.entries[i].key
	}
	s.listKeys = keys
	return keys
}

// trim keeps the best k entries, of which the list must have at least so many.
func (s *sieve[K]) trim(l *shortlist[K]) {
	keys := s.keysOf(l)
	worst, _ := sorting.Select(s.level, keys, keys[len(keys):cap(keys)], s.k-1)
	ties := s.k // the entries with the worst key that there is room for
	for i := range l.entries {
		ties -= oneIf(l.entries[i].key < worst)
	}
	count := 0
	for _, e := range l.entries {
		tie := oneIf(e.key == worst) & oneIf(ties > 0)
		ties -= tie
		l.entries[count] = e
		count += oneIf(e.key < worst) | tie
	}
	l.entries = l.entries[:count]
	l.demand(worst)
}

// fewEntries is the most for which comparing each with every other is the fastest way to order them.
const fewEntries = 20

// finish writes the results of a line.
func (s *sieve[K]) finish(l *shortlist[K], line int) {
	if len(l.entries) > max(s.k, fewEntries) {
		s.trim(l)
	}
	n := len(l.entries)
	s.order = slices.Grow(s.order[:0], 2*n)
	order, spare := s.order[:n], s.order[n:2*n]
	if n <= fewEntries {
		orderFew(order, spare, s.keysOf(l))
	} else {
		_ = sorting.Positions(context.Background(), s.sorters, order, spare, s.keysOf(l)) // only a cancellation fails
	}
	for rank, i := range order[:min(s.k, n)] {
		*cellAt[K](&s.values, line, rank) = l.entries[i].cell
		*cellAt[int64](&s.positions, line, rank) = int64(l.entries[i].position)
	}
}

// orderFew is [sorting.Positions] by counting the keys that come before each.
func orderFew[K key](order, ranks []uint64, keys []K) {
	for i, k := range keys {
		rank := uint64(i)
		for earlier, other := range keys[:i] {
			overtakes := uint64(oneIf(k < other))
			ranks[earlier] += overtakes
			rank -= overtakes
		}
		ranks[i] = rank
	}
	for i, rank := range ranks {
		order[rank] = uint64(i)
	}
}

// oneWorker is the [sorting.Workers] of a task that is one of several already.
type oneWorker struct{ level isa.Level }

func (w oneWorker) Level() isa.Level { return w.level }
func (oneWorker) Threads() int       { return 1 }

func (oneWorker) Parallel(_ context.Context, tasks int, f func(worker, task int)) error {
	for task := range tasks {
		f(0, task)
	}
	return nil
}
