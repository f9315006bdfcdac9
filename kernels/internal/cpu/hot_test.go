package cpu

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/jit"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// eachLevel runs a test at each level that can have chains.
func eachLevel(t *testing.T, test func(*testing.T, isa.Level)) {
	if !jit.NewSpace(0).Usable() || len(isa.Levels()) == 1 {
		t.Skip("this machine or this build makes no machine code")
	}
	for _, level := range isa.Levels()[1:] {
		t.Run(level.String(), func(t *testing.T) { test(t, level) })
	}
}

// hotAfter returns an executor on one thread, whose pipelines are hot after the given work.
func hotAfter(level isa.Level, work int64) *Executor {
	e := New(level, 1, new(parallel.Team))
	e.hotWork = work
	return e
}

func hasChains(p *plan.Pipeline) bool {
	return slices.ContainsFunc(p.Host.Load().(*program).passes, func(p pass) bool { return p.chain != nil })
}

func TestChainsGiveThePlainBitsAndFaults(t *testing.T) {
	eachLevel(t, func(t *testing.T, level isa.Level) {
		plain, hot := hotAfter(level, math.MaxInt64), hotAfter(level, 1)
		n := sampleCount()
		var chained, faulty uint64
		for seed := range n {
			s := newSample(seed, false)
			b, want := s.batch()
			wantErr := plain.Run(t.Context(), &plan.Step{Pipeline: s.pipeline()}, b)
			b, got := s.batch()
			p := s.pipeline()
			err := hot.Run(t.Context(), &plan.Step{Pipeline: p}, b)
			if !errors.Is(err, wantErr) {
				t.Fatalf("seed %d: got the error %#v, want %#v", seed, err, wantErr)
			}
			if hasChains(p) {
				chained++
			}
			if err != nil {
				faulty++
				continue
			}
			for i := range want {
				if got[i] != want[i] {
					t.Fatalf("seed %d: word %d is %#x, want %#x", seed, i, got[i], want[i])
				}
			}
		}
		if chained < n/2 || faulty == 0 || faulty > n/2 {
			t.Errorf("of %d samples, %d had chains and %d faults", n, chained, faulty)
		}
	})
}

// squares returns the sample that stores (x + x) * x for a column x.
func squares(rows int) *sample {
	s := &sample{Rand: rand.New(rand.NewPCG(1, 2)), rows: rows, width: 1}
	x := s.push(plan.Value{Action: plan.Load, Type: op.Float64, Width: 1, Operand: s.matrix(op.Float64, rows, 1, false)})
	twice := s.push(plan.Value{Action: plan.Apply, Code: op.Add, Type: op.Float64, Width: 1, Args: []int{x, x}})
	y := s.push(plan.Value{Action: plan.Apply, Code: op.Mul, Type: op.Float64, Width: 1, Args: []int{twice, x}})
	s.sinks = []plan.Sink{{Value: y, Operand: s.matrix(op.Float64, rows, 1, false)}}
	return s
}

// runSquares runs the pipeline of [squares] so many times, and checks the last result.
func runSquares(t *testing.T, e *Executor, s *sample, p *plan.Pipeline, times int) {
	t.Helper()
	b, memory := s.batch()
	for range times {
		if err := e.Run(t.Context(), &plan.Step{Pipeline: p}, b); err != nil {
			t.Fatal(err)
		}
	}
	for i, word := range memory[s.operands[1].start/8:][:s.rows] {
		x := math.Float64frombits(memory[i])
		if got, want := math.Float64frombits(word), 2*x*x; got != want {
			t.Fatalf("row %d is %v, want %v", i, got, want)
		}
	}
}

func TestOnlyAHotPipelineGetsChains(t *testing.T) {
	eachLevel(t, func(t *testing.T, level isa.Level) {
		e := New(level, 2, new(parallel.Team))
		small := squares(16)
		p := small.pipeline()
		runSquares(t, e, small, p, 10)
		if hasChains(p) || e.space.Used() != 0 {
			t.Error("ten runs on 16 cells got machine code")
		}
		runSquares(t, e, small, p, hotWork/callCells)
		if !hasChains(p) {
			t.Error("a pipeline that is repeated often got no chain")
		}
		large := squares(hotWork / 2)
		p = large.pipeline()
		runSquares(t, e, large, p, 1)
		if !hasChains(p) {
			t.Error("the first run of a large pipeline got no chain")
		}
	})
}

func TestWithoutRoomForCodeAPipelineStaysPlain(t *testing.T) {
	eachLevel(t, func(t *testing.T, level isa.Level) {
		e := hotAfter(level, 1)
		e.space = jit.NewSpace(0)
		s := squares(100)
		p := s.pipeline()
		runSquares(t, e, s, p, 2)
		if hasChains(p) {
			t.Error("it has a chain")
		}
	})
}
