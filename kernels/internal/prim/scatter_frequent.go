package prim

import (
	"math/rand/v2"
	"slices"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/numbering"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// frequentKeys are those whose rows of a float32 result are summed as float64.
//
// They are the keys that come twice in a sample. The chance that it misses a key with
// a thousand values is about two in a million, and fewer values sum well enough as float32.
type frequentKeys struct {
	sums  simd.Operand // a row for each
	back  []move       // from the sums to the result
	table []move       // the same moves, hashed by key, with linear probing
}

const (
	sampledOneIn = 64
	noKey        = -1 // in an empty entry of the table
)

// findFrequent returns the frequent keys among n, with their sums as the result has
// them. It returns nil if there is none, or if no sums need widening.
func (s *hostScatter) findFrequent(n int) (*frequentKeys, error) {
	if s.put || s.wide == s.dst.Type || n < 2*sampledOneIn {
		return nil, nil
	}
	f := &frequentKeys{}
	var widened []move
	sample := s.sample(n)
	for i := 1; i < len(sample); i++ {
		second := sample[i] == sample[i-1] && (i == 1 || sample[i] != sample[i-2])
		if second {
			row := int64(len(f.back))
			f.back = append(f.back, move{to: sample[i], from: row})
			widened = append(widened, move{to: row, from: sample[i]})
		}
	}
	if len(f.back) == 0 {
		return nil, nil
	}
	// Each row has its own lines of the cache, since neighbours may have different owners.
	sums, err := s.wideGrid(len(f.back), intmath.RoundUp(s.dst.Cols, 8))
	if err != nil {
		return nil, err
	}
	f.sums = rowsOf(sums)
	s.widen(f.sums, rowsOf(s.dst), s.dst.Cols, widened)

	// In a table this empty, most searches end at their first entry.
	f.table = slices.Repeat([]move{{to: noKey}}, intmath.CeilPow2(max(8*len(f.back), 1024)))
	for _, m := range f.back {
		*f.entry(m.to) = m
	}
	return f, nil
}

// sample returns some of n keys, sorted. It takes one from each stretch, at an offset
// that varies, so that it cannot fall into step with keys that repeat in a cycle.
func (s *hostScatter) sample(n int) []int64 {
	keys := make([]int64, 0, n/sampledOneIn)
	random := rand.NewPCG(1, 2)
	for stretch := range n / sampledOneIn {
		row := stretch*sampledOneIn + int(random.Uint64()%sampledOneIn)
		// A bad position is left for the scatter itself, which reports the first.
		_ = s.eachRun(part{first: row, end: row + 1}, func(moves []move) {
			for _, m := range moves {
				keys = append(keys, m.to)
			}
		})
	}
	slices.Sort(keys)
	return keys
}

// entry returns that of a key in the table, or else the empty one where it would go.
func (f *frequentKeys) entry(key int64) *move {
	for i := numbering.Hash(uint64(key), uint64(len(f.table))); ; i++ {
		e := &f.table[i&uint64(len(f.table)-1)]
		// One branch for both outcomes is taken nearly always, so it is well predicted.
		if oneIf(e.to == key)|oneIf(e.to == noKey) != 0 {
			return e
		}
	}
}

// separate keeps the moves of the other keys where they are. It puts those of the
// frequent keys in the room, as moves to the sums.
func (f *frequentKeys) separate(moves, room []move) (others, toSums []move) {
	room = room[:len(moves)]
	kept, taken := 0, 0
	for _, m := range moves {
		// Both lists get the move and one keeps it, because a branch would be hard to predict.
		e := f.entry(m.to)
		moves[kept] = m
		room[taken] = move{to: e.from, from: m.from}
		frequent := oneIf(e.to != noKey)
		kept += 1 - frequent
		taken += frequent
	}
	return moves[:kept], room[:taken]
}
