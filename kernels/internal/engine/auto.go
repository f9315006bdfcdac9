package engine

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// This file chooses between the host and a GPU. Until one is open, it counts on a good one. Then
// it goes by that GPU's measured rates, and once a plan has run on both, by its times there.

// The cost model, in seconds and rates a second. It need only be right within a
// factor of a few.
const (
	hostBytes    = 10e9 // for each thread
	hostBusBytes = 100e9
	hostWork     = 30e9 // for each thread

	// These are of a GPU that is not open yet.
	gpuBytes      = 500e9
	gpuWork       = 2e12
	transferBytes = 12e9
	gpuOpening    = 0.4

	gpuStep = 15e-6 // the least that it takes to queue one
)

// autoState is what the choice by cost remembers. The engine's lock guards it.
type autoState struct {
	searched bool      // whether some evaluation has begun to look for a GPU
	gpu      []*device // one, once it is open
	forgone  float64   // seconds that the GPU would have saved since it was last chosen
}

// choose returns the devices for the graph in hand, and the record of its plan there if it is to be timed.
//
// Opening a GPU and filling it may repay only over many evaluations, and nobody
// says how many will come. So the host is used until the time lost by that has
// reached the price of moving, which is never worse than twice the best choice.
func (v *evaluation) choose() ([]*device, *runTimes) {
	if v.chosen != nil {
		return v.chosen, nil
	}
	if v.team != nil {
		return v.chooseAsAllRanks(), nil
	}
	onHost := v.host.plans.plan(v.graph.Nodes)
	hope := 0.0
	for _, s := range onHost.Steps {
		hope += v.hopedGain(s)
	}
	devices := v.candidate(hope)
	if devices == nil || devices[0].lost.Load() {
		return v.hostAlone, nil
	}
	d := devices[0]
	toHost, toGPU := 0, 0
	for _, in := range v.graph.Inputs {
		toHost += in.Missing(v.host.context)
		toGPU += in.Missing(d.context)
	}
	// The GPU's own plan and rates could only lower the hope, and finding them out takes time.
	if hope+float64(toHost)/transferBytes <= 0 {
		return v.hostAlone, nil
	}
	onGPU := d.plans.plan(v.graph.Nodes)
	bus := d.gpu.Speed(gpu.Bus)
	gain := v.gain(d, onHost, onGPU) + float64(toHost)/bus
	if v.repays(gain, float64(toGPU)/bus) && d.hasRoomFor(toGPU) {
		return devices, onGPU.times.ifDue(toGPU)
	}
	return v.hostAlone, onHost.times.ifDue(toHost)
}

// repays notes a gain that is to be had, and reports whether those so far make up for a price.
func (e *Engine) repays(gain, price float64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.auto.forgone += max(gain, 0)
	if gain <= 0 || e.auto.forgone < price {
		return false
	}
	e.auto.forgone = min(e.auto.forgone-price, gpuOpening)
	return true
}

// candidate returns the GPU to weigh against the host, or nil. It opens one when
// the gains that have been forgone would have paid for that. Other goroutines go on
// with the host meanwhile.
func (e *Engine) candidate(gain float64) []*device {
	e.mu.Lock()
	devices, search := e.auto.gpu, false
	if !e.auto.searched {
		e.auto.forgone += max(gain, 0)
		search = e.auto.forgone >= gpuOpening || len(e.opened()) > 1
		e.auto.searched = search
	}
	e.mu.Unlock()
	if !search {
		return devices
	}
	best := e.openBest()
	if best == nil || best.gpu == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.auto.gpu = []*device{best}
	return e.auto.gpu
}

// hopedGain returns the seconds saved on a step by having its data on a good GPU. If only the
// host can run it, that is a loss: the data must go there and back.
func (e *Engine) hopedGain(s *plan.Step) float64 {
	if prim.HostOnly(s) {
		return -float64(s.Bytes) / transferBytes
	}
	return e.hostSeconds(s) - (gpuStep + prim.Delay(s) + max(float64(s.Bytes)/gpuBytes, s.Work/gpuWork))
}

func (e *Engine) hostSeconds(s *plan.Step) float64 {
	return max(float64(s.Bytes)/e.hostBytesPerSecond(), s.Work/(hostWork*float64(e.config.Threads)))
}

func (e *Engine) hostBytesPerSecond() float64 {
	return min(hostBytes*float64(e.config.Threads), hostBusBytes)
}

// gain returns the seconds that d saves on a graph whose inputs are where it runs.
func (e *Engine) gain(d *device, onHost, onGPU *cachedPlan) float64 {
	host, other := onHost.times.best(), onGPU.times.best()
	if host == 0 || other == 0 { // an estimate is fairer beside another than beside a true time
		host = 0
		for _, s := range onHost.Steps {
			host += e.hostSeconds(s)
		}
	}
	if other == 0 {
		for _, s := range onGPU.Steps {
			other += e.gpuSeconds(d, s)
		}
	}
	return host - other
}

// gpuSeconds estimates the time of a step in a plan for d.
func (e *Engine) gpuSeconds(d *device, s *plan.Step) float64 {
	transfer := float64(s.Bytes) / d.gpu.Speed(gpu.Bus)
	switch {
	case d.declines(s):
		return e.hostSeconds(s) + transfer
	case !d.runs(s):
		return math.Inf(1)
	}
	seconds := max(gpuStep, 1/d.gpu.Speed(gpu.Launches)) + prim.Delay(s) + d.gpu.Seconds(s, 0)
	if s.Bytes > d.context.Budget() { // it streams, so the price is paid every time
		seconds += transfer
	}
	return seconds
}

// hasRoomFor reports whether d can take so many more bytes, or as many as its budget allows. Other
// programs may have filled it since it was opened.
func (d *device) hasRoomFor(bytes int) bool {
	if bytes == 0 {
		return true
	}
	free, known := freeBytes(d.context.Descriptor())
	return !known || min(bytes, d.context.Budget()) <= free+d.context.Counters().HeldBytes
}

func freeBytes(descriptor alloc.IAllocationDescriptor) (free int, known bool) {
	gauge, ok := descriptor.(alloc.Gauge)
	if !ok {
		return 0, false
	}
	free, err := gauge.FreeBytes()
	return free, err == nil
}

// runTimes say how long a plan has taken on its device.
type runTimes struct {
	runs, timed atomic.Int64
	least       atomic.Int64 // nanoseconds, or 0
}

// best returns the seconds of the quickest run, or 0 if that is not known. One run is too few,
// since a mishap would keep the plan from the device for good.
func (t *runTimes) best() float64 {
	if t.timed.Load() < 2 {
		return 0
	}
	return time.Duration(t.least.Load()).Seconds()
}

// ifDue counts a run that has to fetch so many bytes first, and returns t if it is to be timed. The first
// is not, since it compiles. Timing a GPU takes a wait, so of the others ever fewer are.
func (t *runTimes) ifDue(missingBytes int) *runTimes {
	n := t.runs.Add(1)
	isDue := t.timed.Load() < 2 || n&(n-1) == 0
	if missingBytes > 0 || n == 1 || !isDue {
		return nil
	}
	return t
}

// measure calls run, which gives a device the steps of the plan, and notes how long those take. It accepts a nil t.
func (t *runTimes) measure(d *device, run func() error) error {
	if t == nil {
		return run()
	}
	queue := d.context.Descriptor()
	_ = queue.Wait() // a failure comes again in the run, which can act on it
	start := time.Now()
	if err := run(); err != nil {
		return err
	}
	if queue.Wait() != nil {
		return nil //nolint:nilerr // Whoever reads the results meets it, as without this wait.
	}
	if took, least := int64(time.Since(start)), t.least.Load(); least == 0 || took < least {
		t.least.Store(took)
	}
	t.timed.Add(1)
	return nil
}
