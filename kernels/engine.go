package kernels

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/host"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A Config configures an [Engine]. The zero Config chooses devices by cost.
type Config struct {
	// Device is "auto" or empty, to choose by cost and by where the data is;
	// or "host", "cuda", "cuda:N", "vulkan" or "vulkan:N"; or several of
	// those with commas, to split large pipelines by rows.
	Device string

	// Descriptors are devices of the caller's own, which the engine closes.
	// Device may give their names. If it is empty, it names them all.
	Descriptors []alloc.IAllocationDescriptor

	DeviceMemory int  // the budget of each GPU in bytes, or 0 for all of its memory
	Threads      int  // on the host, or 0 for GOMAXPROCS
	Unfused      bool // whether to run one operation at a time

	// Strict makes an operand outside its domain an error, and not NaN or 0. So
	// that checking costs no wait, a GPU's errors come late, to whoever reads
	// next. It suits one program that ends at its first error.
	Strict bool

	// Observe, if set, is told of each transfer and eviction, and of each
	// kernel, whose Cause lists its operations. Kernels are then waited for, one
	// by one. It may be called from several goroutines.
	Observe func(Site, alloc.Event)

	// Explain, if set, is given the device and the text of each step of a plan,
	// the first time that the plan runs.
	Explain func(site Site, device, text string)

	// Collect is [alloc.Options.Collect] for every context.
	Collect func()
}

// An Engine evaluates expressions. It is safe for concurrent use.
type Engine struct {
	config      Config
	host        *device
	chosen      []*device     // or nil, to choose by cost
	direct      *cpu.Executor // the host's, if small work may go straight to it
	evaluations sync.Pool
	site        atomic.Int32 // of the work in hand, for Observe
	closed      atomic.Bool

	mu        sync.Mutex
	devices   []*device // all that are open, the host first
	fallbacks map[string]int
	auto      autoState
}

// A device is a context and the executor that computes in it.
type device struct {
	name     string
	info     alloc.Info
	context  *alloc.Context
	executor plan.Executor
	plans    *planCache

	// A GPU takes one step at a time. Otherwise the leases of several could
	// fill its budget, and leave none of them able to go on.
	turn sync.Mutex
}

// Open returns an engine. A device that it names but cannot open is an error,
// which wraps [alloc.ErrNoDevice].
func Open(config Config) (*Engine, error) {
	if config.Threads <= 0 {
		config.Threads = runtime.GOMAXPROCS(0)
	}
	e := &Engine{config: config, fallbacks: map[string]int{}}
	e.evaluations.New = func() any { return &evaluation{Engine: e} }
	e.host = e.adopt(host.New())
	for _, d := range config.Descriptors {
		e.adopt(d)
	}
	if err := e.openNamed(); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	if watched := config.Strict || config.Observe != nil || config.Explain != nil; !watched && (e.chosen == nil || e.chosen[0] == e.host) {
		e.direct = e.host.executor.(*cpu.Executor)
	}
	return e, nil
}

// adopt puts a context and an executor over a descriptor.
func (e *Engine) adopt(descriptor alloc.IAllocationDescriptor) *device {
	options := alloc.Options{Collect: e.config.Collect}
	if e.host != nil {
		options.Spill, options.Budget = e.host.context, e.config.DeviceMemory
	}
	if observe := e.config.Observe; observe != nil {
		options.Observe = func(event alloc.Event) { observe(Site(e.site.Load()), event) }
	}
	info := descriptor.Info()
	d := &device{name: info.Name, info: info, context: alloc.NewContext(descriptor, options)}
	if _, ok := descriptor.(alloc.Launcher); ok {
		d.executor = gpu.New(d.context)
	} else if d.executor = cpu.New(isa.Best(), e.config.Threads); !info.Host {
		d.executor = memoryOnly{d.executor}
	}
	d.plans = &planCache{target: d.executor.Target()}
	d.plans.target.Unfused, d.plans.target.Strict = e.config.Unfused, e.config.Strict
	e.devices = append(e.devices, d)
	return d
}

// memoryOnly is the executor of a device that runs no kernels.
type memoryOnly struct{ plan.Executor }

func (memoryOnly) Runs(*plan.Step) bool { return false }

func (e *Engine) opened() []*device {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.devices
}

// Host returns the context of the host's memory.
func (e *Engine) Host() *alloc.Context { return e.host.context }

// Contexts returns the contexts of the open devices, the host's first.
func (e *Engine) Contexts() []*alloc.Context {
	var contexts []*alloc.Context
	for _, d := range e.opened() {
		contexts = append(contexts, d.context)
	}
	return contexts
}

// Threads returns the number of threads that work on the host may use.
func (e *Engine) Threads() int { return e.config.Threads }

// At tells Observe the site of the transfers that the caller is about to cause.
func (e *Engine) At(site Site) { e.site.Store(int32(site)) }

// Check returns the first [CellError] that a strict engine's GPUs have met since
// the last Check. It waits only for devices on which one is possible.
func (e *Engine) Check() error {
	if !e.config.Strict {
		return nil
	}
	var first error
	for _, d := range e.opened()[1:] {
		if err := d.executor.Check(); first == nil {
			first = cellError(err)
		}
	}
	return first
}

// Wait returns when all queued work is done, with the result of [Engine.Check].
func (e *Engine) Wait() error {
	for _, d := range e.opened()[1:] {
		if err := d.context.Descriptor().Wait(); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	return e.Check()
}

// NoteFallback counts an operation that ran on the host, unless no other device
// was asked for.
func (e *Engine) NoteFallback(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.devices) > 1 && !slices.Contains(e.chosen, e.host) {
		e.fallbacks[name]++
	}
}

// A Report says what an engine has done.
type Report struct {
	Devices       []DeviceReport `json:"devices"`
	HostFallbacks map[string]int `json:"host_fallbacks"` // by operation
}

// A DeviceReport is the part of a [Report] on one device.
type DeviceReport struct {
	Name         string `json:"name"`
	Launches     int    `json:"launches"`
	BytesIn      int    `json:"bytes_in"`
	BytesOut     int    `json:"bytes_out"`
	DriverAllocs int    `json:"driver_allocs"`
	PoolHits     int    `json:"pool_hits"`
	PeakBytes    int    `json:"peak_bytes"` // held from the driver at once, staging aside
	EvictedBytes int    `json:"evicted_bytes"`
	LeakedBytes  int    `json:"leaked_bytes"` // held by matrices that are still open
}

// Report returns the counters as they stand.
func (e *Engine) Report() Report {
	e.mu.Lock()
	r := Report{HostFallbacks: maps.Clone(e.fallbacks)}
	e.mu.Unlock()
	for _, d := range e.opened() {
		c := d.context.Counters()
		r.Devices = append(r.Devices, DeviceReport{
			d.name, d.executor.Launches(), c.BytesIn, c.BytesOut, c.DriverAllocs, c.PoolHits, c.PeakBytes, c.EvictedBytes, c.MatrixBytes,
		})
	}
	return r
}

// Close releases the devices, once no other call is under way. Arrays that are
// still open move to the host. Closing again does nothing.
func (e *Engine) Close() error {
	if e.closed.Swap(true) {
		return nil
	}
	var errs []error
	for _, d := range slices.Backward(e.opened()) {
		errs = append(errs, d.executor.Close(), d.context.Close())
	}
	return errors.Join(errs...)
}
