package prim

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A plainShuffle draws from gonum's twister, one word at a time.
type plainShuffle struct {
	source *prng.MT19937
	limit  uint64
	Landmark
}

func newPlainShuffle(p Sampling) *plainShuffle {
	s := &plainShuffle{source: prng.NewMT19937(), limit: p.limit.Bits()}
	s.source.Seed(uint64(p.seed))
	return s
}

func (s *plainShuffle) word() uint64 {
	s.Word++
	return uint64(s.source.Uint32())
}

// try makes one try, which ends at the first word if that is rejected.
func (s *plainShuffle) try() (position uint64, accepted bool) {
	n := s.limit - uint64(s.Step)
	firstRange := n
	if n > 1<<32 {
		firstRange = (n-1)>>32 + 1
	}
	product := s.word() * firstRange
	if product%(1<<32) < 1<<32%firstRange {
		return 0, false
	}
	drawn := product >> 32
	if n > 1<<32 {
		drawn = drawn<<32 + s.word()
	}
	if drawn >= n {
		return 0, false
	}
	s.Step++
	return uint64(s.Step-1) + drawn, true
}

func (s *plainShuffle) tryUpTo(word int) {
	for s.Word < word {
		s.try()
	}
}

func (s *plainShuffle) draw() uint64 {
	for {
		if position, accepted := s.try(); accepted {
			return position
		}
	}
}

// landmarksOf does what the ranks would, one after another. It fails if a survey has not foreseen its start.
func landmarksOf(t *testing.T, p Sampling, steps, ranks, spacing int) (landmarks []Landmark) {
	for reached := (Landmark{}); ; reached = landmarks[len(landmarks)-1] {
		lap, ok := p.NextLap(isa.Best(), reached, steps, ranks)
		if !ok {
			return landmarks
		}
		for rank, progress := 0, 0; rank < ranks; rank++ {
			s := lap.Survey(t.Context(), rank)
			if c := s.crossings[progress%2]; progress/2 < c.least || progress/2 > c.most {
				t.Errorf("rank %d starts after %d steps, and has surveyed %d to %d", rank, progress/2, c.least, c.most)
			}
			landmarks = append(landmarks, s.Landmarks(t.Context(), progress, spacing)...)
			progress = s.Cross(t.Context(), progress)
		}
	}
}

func TestRanksFindTheLandmarksOfAShuffleTogether(t *testing.T) {
	const spacing = 1 << 16
	for _, c := range []struct {
		name         string
		limit        uint64
		steps, ranks int
		leastCovered int // steps, before the last landmark
		isShort      bool
	}{
		{"the quotient grows", 1<<31 + 3e6, 5e6, 6, 5e6, true},
		{"a whole range", 13e6, 13e6, 48, 13e6 - 1<<22 - 1e5, false},
		{"many wide tries are in doubt", 1<<32 + 1e9, 3e6, 6, 29e5, true},
		{"first words are rejected", 3<<62 + 1e9, 4e6, 7, 39e5, false},
		{"the greatest limit", math.MaxUint64, 5e6, 6, 49e5, false},
		{"wide tries become narrow", 1<<32 + 5e6, 14e6, 6, 139e5, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && !c.isShort {
				t.Skip("it takes too long on an emulator")
			}
			p := Sampling{op.Of(c.limit), 7}
			landmarks := landmarksOf(t, p, c.steps, c.ranks, spacing)
			if len(landmarks) == 0 || landmarks[len(landmarks)-1].Step < c.leastCovered {
				t.Fatalf("the %d landmarks do not cover %d steps", len(landmarks), c.leastCovered)
			}
			plain := newPlainShuffle(p)
			for _, l := range landmarks {
				plain.tryUpTo(l.Word)
				if plain.Landmark != l {
					t.Fatalf("got the landmark %+v, want %+v", l, plain.Landmark)
				}
			}

			plain = newPlainShuffle(p)
			drawer, got := p.Drawer(isa.Best(), landmarks), make([]uint64, 1)
			for step := range c.steps {
				want := plain.draw()
				if step%(5*spacing) != 0 && step%1_000_003 != 0 {
					continue
				}
				drawer(got, step)
				if got[0] != want {
					t.Fatalf("step %d draws %d, want %d", step, got[0], want)
				}
			}
		})
	}
}

func TestASectionIsCrossedFromAStartThatWasUnlikely(t *testing.T) {
	const rank, wordsEach, steps = 3, 20_000, 5
	for _, c := range []struct {
		limit uint64
		taken int
	}{{3e9, 0}, {1<<32 + 1e9, 0}, {3<<62 + 1e9, 1}} {
		p := Sampling{op.Of(c.limit), 7}
		plain := newPlainShuffle(p)
		for range rank*wordsEach + c.taken {
			plain.word()
		}
		plain.Step = steps
		plain.tryUpTo((rank + 1) * wordsEach)
		for _, level := range isa.Levels() {
			s := Lap{sampling: p, level: level, wordsEach: wordsEach}.Survey(t.Context(), rank)
			if landmarks := s.Landmarks(t.Context(), 2*steps+c.taken, math.MaxInt32); landmarks[0] != plain.Landmark {
				t.Errorf("on %v below %d, the section ends at %+v, want %+v", level, c.limit, landmarks[0], plain.Landmark)
			}
		}
	}
}
