package gpu

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file measures how fast a device is. GPUs differ by a factor of a thousand, and by sixty
// more in float64, and no driver says by how much. Each rate is measured when it first
// matters, in a few milliseconds, by a kernel that no counter shows.

// A Rate is one of the speeds of a device.
type Rate int

// The rates, each for a second.
const (
	Memory   Rate = iota // bytes that kernels read or write
	Single               // operations on float32, at best
	Double               // the same on float64
	Bus                  // bytes that are uploaded
	Launches             // of kernels that do next to nothing
	rateCount
)

// slowest returns the rate of the slowest GPU that anybody would use. It also stands for
// one that could not be measured.
func (r Rate) slowest() float64 {
	return [...]float64{Memory: 5e9, Single: 20e9, Double: 2e9, Bus: 1e9, Launches: 1e4}[r]
}

// speeds are the rates that have been measured.
type speeds [rateCount]struct {
	once  sync.Once
	value float64
}

// Speed returns a rate of the device, which it measures the first time.
func (e *Executor) Speed(r Rate) float64 {
	speed := &e.speeds[r]
	speed.once.Do(func() {
		var err error
		if speed.value, err = e.measure(r); err != nil { // the work that follows meets the cause too, and reports it
			speed.value = r.slowest()
		}
	})
	return speed.value
}

// Seconds estimates the time of a step's kernels. It takes as 0, and measures nothing for, what
// would be negligible even on the slowest GPU.
func (e *Executor) Seconds(s *plan.Step, negligible float64) float64 {
	seconds := func(amount float64, r Rate) float64 {
		if amount/r.slowest() <= negligible {
			return 0
		}
		return amount / e.Speed(r)
	}
	// A product reaches half of the peak. A pipeline's work counts an exp as it does a sum.
	work := 2 * s.Work
	if s.Pipeline != nil {
		work = 8 * s.Work
	}
	arithmetic := Single
	if e.limits.Float64 && slices.Contains(s.Types, op.Float64) {
		arithmetic = Double
	}
	return max(seconds(float64(s.Bytes), Memory), seconds(work, arithmetic))
}

const (
	probeBytes = 32 << 20 // more than the caches of all but the fastest GPUs
	probeTime  = 2 * time.Millisecond

	probeChains, probeTurns = 8, 128 // of multiplications, in each thread
	probeWords              = 4      // that each thread copies
)

// A probe queues work in units that are all alike.
type probe struct {
	queue func(units int) error
	unit  float64 // what one counts towards the rate
	most  int     // units that it is worth timing at once
}

func (e *Executor) measure(r Rate) (float64, error) {
	bytes := 2 * 8 * probeWords * e.threads // what a group copies
	if r == Memory || r == Bus {
		bytes = intmath.Clamp(e.context.Budget()/8/bytes, 1, probeBytes/bytes) * bytes
	}
	memory, err := e.device.Alloc(bytes) // not from the pool, which would keep it
	if err != nil {
		return 0, err
	}
	defer e.device.Free(memory) //nolint:errcheck // Only a lost device fails, which the next call finds out.
	if r == Bus {
		return e.rateOf(e.uploadProbe(alloc.Region{Buffer: memory}, bytes))
	}
	k, err := e.load(probeKernel(r, e.threads))
	if err != nil {
		return 0, err
	}
	if device, ok := e.device.(alloc.Unloader); ok {
		defer device.Unload(k) //nolint:errcheck // Only a lost device fails, which the next call finds out.
	}
	p := probe{unit: float64(2 * probeChains * probeTurns * e.threads), most: 1 << 18}
	atOnce := min(e.limits.Groups, p.most)
	switch r {
	case Memory:
		p.unit = float64(2 * 8 * probeWords * e.threads)
		atOnce = min(atOnce, bytes/int(p.unit))
		p.most = 16 * atOnce
	case Launches:
		p.unit, p.most, atOnce = 1, 64, 1
	}
	p.queue = func(groups int) (err error) {
		for ; groups > 0 && err == nil; groups -= atOnce {
			err = e.device.Launch(k, min(groups, atOnce), []uint64{memory.Addr})
		}
		return err
	}
	return e.rateOf(p)
}

func (e *Executor) uploadProbe(to alloc.Region, bytes int) probe {
	piece := slices.Repeat([]byte{1}, min(bytes, 4<<20))
	return probe{unit: float64(len(piece)), most: 8, queue: func(pieces int) (err error) {
		for ; pieces > 0 && err == nil; pieces-- {
			err = e.device.Upload(to, piece, 0, alloc.Extent{Width: len(piece), Rows: 1})
		}
		return err
	}}
}

// rateOf times ever more units, until they take long enough. It takes the better of two
// tries, since a first use is slow, and other work may get in the way.
func (e *Executor) rateOf(p probe) (float64, error) {
	if err := e.device.Wait(); err != nil {
		return 0, err
	}
	for units := 1; ; units = min(8*units, p.most) {
		best := time.Duration(math.MaxInt64)
		for range 2 {
			took, err := e.timed(func() error { return p.queue(units) })
			if err != nil {
				return 0, err
			}
			best = min(best, took)
		}
		if best >= probeTime || units == p.most {
			return p.unit * float64(units) / max(best, time.Microsecond).Seconds(), nil
		}
	}
}

// timed returns how long it takes to queue some work, and for the device to finish all that it has.
func (e *Executor) timed(queue func() error) (time.Duration, error) {
	start := time.Now()
	if err := queue(); err != nil {
		return 0, err
	}
	err := e.device.Wait()
	return time.Since(start), err
}

// probeKernel returns the kernel that measures a rate. Its argument is the address of its memory.
func probeKernel(r Rate, threads int) *kir.Kernel {
	b := kir.NewBuilder("probe", threads)
	switch r {
	case Single:
		writeMultiplying(b, kir.F32)
	case Double:
		writeMultiplying(b, kir.F64)
	default:
		writeCopying(b, threads)
	}
	return b.Finish()
}

// writeCopying has each group copy the first half of its own stretch of memory to the second.
func writeCopying(b *kir.Builder, threads int) {
	half := 8 * probeWords * threads
	offset := b.Add(b.Times(b.Group(), 2*half), b.Times(b.Thread(), 8))
	first := b.Add(b.Arg(0), b.Convert(kir.U64, offset))
	var words [probeWords]kir.Value
	for i := range words {
		words[i] = b.Load(kir.U64, b.Plus(first, 8*i*threads))
	}
	for i, word := range words {
		b.Store(b.Plus(first, half+8*i*threads), word)
	}
}

// writeMultiplying has each thread work on several numbers that do not wait for each other.
func writeMultiplying(b *kir.Builder, t kir.Type) {
	start, half := b.Convert(t, b.Thread()), b.Float(t, 0.5)
	var chains [probeChains]kir.Value
	for i := range chains {
		chains[i] = b.Var(b.Add(start, b.Float(t, float64(i))))
	}
	b.For(b.Int(kir.U32, 0), b.Int(kir.U32, probeTurns), 1, func(kir.Value) {
		for _, chain := range chains {
			b.Set(chain, b.Fma(b.Get(chain), half, start))
		}
	})
	sum := start
	for _, chain := range chains {
		sum = b.Add(sum, b.Get(chain))
	}
	// This never happens, but keeps the compiler from dropping the work.
	b.If(b.Lt(sum, b.Float(t, 0)), func() { b.Store(b.Arg(0), sum) })
}
