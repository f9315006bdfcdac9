package kernels

import (
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// The cost model, in seconds and rates a second. It need only be right within a
// factor of a few.
const (
	hostBytes     = 10e9 // for each thread
	hostBusBytes  = 100e9
	hostWork      = 30e9 // for each thread
	gpuBytes      = 500e9
	gpuWork       = 2e12
	gpuStep       = 15e-6
	transferBytes = 12e9
	gpuOpening    = 0.4
)

// autoState is what the choice by cost remembers.
type autoState struct {
	searched bool
	gpu      []*device // one, once it is open
	host     []*device
	forgone  float64 // seconds that the GPU would have saved since it was last chosen
}

// choose returns the devices for the graph in hand.
//
// Opening a GPU and filling it may repay only over many evaluations, and nobody
// says how many will come. So the host is used until the time lost by that has
// reached the price of moving, which is never worse than twice the best choice.
func (v *evaluation) choose() []*device {
	if v.chosen != nil {
		return v.chosen
	}
	p := v.host.plans.plan(v.nodes)
	gain := v.gain(p)
	v.mu.Lock()
	defer v.mu.Unlock()
	a := &v.auto
	if a.host == nil {
		a.host = []*device{v.host}
	}
	if a.gpu == nil {
		if a.forgone += max(gain, 0); a.searched || a.forgone < gpuOpening && len(v.devices) == 1 {
			return a.host
		}
		best := v.openBest()
		if a.searched = true; best == nil {
			return a.host
		}
		a.gpu = []*device{best}
	}
	gpu := a.gpu[0]
	price := 0.0
	for _, in := range v.inputs {
		gain += float64(in.storage.Missing(v.host.context, in.cells)) / transferBytes
		price += float64(in.storage.Missing(gpu.context, in.cells)) / transferBytes
	}
	for _, s := range gpu.plans.plan(v.nodes).Steps {
		if !gpu.executor.Runs(s) {
			return a.host
		}
		if s.Bytes > gpu.context.Budget() { // it streams, so the price is paid every time
			gain -= float64(s.Bytes) / transferBytes
		}
	}
	if a.forgone += max(gain, 0); gain <= 0 || a.forgone < price {
		return a.host
	}
	a.forgone = min(a.forgone-price, gpuOpening)
	return a.gpu
}

// gain returns the seconds that a GPU would save on a plan whose data it holds.
func (e *Engine) gain(p *plan.Plan) (seconds float64) {
	threads := float64(e.config.Threads)
	for _, s := range p.Steps {
		bytes := float64(s.Bytes)
		seconds += max(bytes/min(hostBytes*threads, hostBusBytes), s.Work/(hostWork*threads))
		seconds -= gpuStep + max(bytes/gpuBytes, s.Work/gpuWork)
	}
	return seconds
}
