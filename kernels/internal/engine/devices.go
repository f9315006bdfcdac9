package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/host"
	"github.com/daphne-lite/daphne-lite/internal/sealed"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// A device is a context and the executor that computes in it.
type device struct {
	info    alloc.Info
	context *alloc.Context
	plans   *planCache

	executor plan.Executor
	cpu      *cpu.Executor // the same, if the device is host memory
	gpu      *gpu.Executor // the same, if the device launches kernels

	lost atomic.Bool // see lost.go

	claims     *semaphore.Weighted // the budget in bytes; see claims.go
	batchBytes int                 // that suit the caches of a host
}

// adopt puts a context and an executor over a descriptor, and lists the device.
func (e *Engine) adopt(descriptor alloc.IAllocationDescriptor) *device {
	options := alloc.Options{Collect: e.config.Collect, Threads: e.config.Threads}
	// The order of a sum may depend on its operands' pitch, and each rank must get the same bits for a small one.
	options.FixedPitch = e.config.Group != nil
	if e.host == nil {
		options.Swap, options.Budget = e.config.HostMemory > 0, e.hostBudget(descriptor)
	} else {
		options.Spill, options.Budget = e.host.context, e.gpuBudget(descriptor)
	}
	if observe := e.config.Observe; observe != nil {
		options.Observe = func(event alloc.Event) { observe(e.site.Load(), event) }
	}
	d := &device{info: descriptor.Info(), context: alloc.NewContext(descriptor, options)}
	d.claims = semaphore.NewWeighted(int64(d.context.Budget()))
	d.batchBytes = e.config.Threads * bytesPerThread
	if _, ok := descriptor.(alloc.Launcher); ok {
		d.gpu = gpu.New(d.context, e.config.Strict)
		d.executor = d.gpu
	} else {
		// A device that is only memory has its plans made for the host, which runs them.
		executor := cpu.New(isa.Best(), e.config.Threads, d.context.Sealed(sealed.Key{}).Team)
		d.executor = executor
		if d.info.Host {
			d.cpu = executor
		}
	}
	target := d.executor.Target()
	target.Primitives, target.Unfused, target.Strict = prim.ForPlanner(), e.config.Unfused, e.config.Strict
	if d.gpu != nil {
		target.Declines = d.declines
	}
	d.plans = &planCache{target: target}
	e.devices.Store(new(append(slices.Clip(e.opened()), d)))
	return d
}

// hostBudget returns the host's budget, or 0 for all of its memory. The ranks of a machine share that equally.
func (e *Engine) hostBudget(descriptor alloc.IAllocationDescriptor) int {
	if g := e.config.Group; g != nil && e.config.HostMemory <= 0 {
		return descriptor.Info().Memory / g.Seat().Neighbours
	}
	return e.config.HostMemory
}

// gpuBudget returns the budget of a device, or 0 for all of its memory. Where devices are
// chosen by cost, that is at most what other programs have left of it.
func (e *Engine) gpuBudget(descriptor alloc.IAllocationDescriptor) int {
	const least = 1 << 20 // since 0 would be no limit
	budget := e.config.DeviceMemory
	if e.config.Group != nil {
		return cmp.Or(budget, e.partOfGPU(descriptor.Info()))
	}
	byCost := e.config.Device == "auto" || e.config.Device == "" && len(e.config.Descriptors) == 0
	if !byCost {
		return budget
	}
	if free, known := freeBytes(descriptor); known && (budget <= 0 || free < budget) {
		return max(free, least)
	}
	return budget
}

// withOwnMemory returns the host with a context that has no storages. Finding memory in
// the usual one may tidy up, which locks storages, and so must not be done under grips.
func (d *device) withOwnMemory() *device {
	return &device{info: d.info, context: alloc.NewContext(host.New(), alloc.Options{}), executor: d.executor, cpu: d.cpu}
}

// declines reports whether the table of primitives keeps a step from d, which is a GPU.
func (d *device) declines(s *plan.Step) bool { return prim.Declines(d.gpu, s) }

// runs reports whether d has all that a step needs, but perhaps memory.
func (d *device) runs(s *plan.Step) bool {
	if d.gpu == nil {
		return d.cpu != nil
	}
	return !d.lost.Load() && !d.declines(s) && !prim.NeedsWidening(s) && d.gpu.Runs(s)
}

// run runs or queues a batch of a step, whose memory is leased.
func (d *device) run(ctx context.Context, r prim.Run) error {
	switch {
	case r.Step.Pipeline != nil:
		return d.executor.Run(ctx, r.Step, r.Batch)
	case d.gpu != nil:
		return r.OnGPU(ctx, d.gpu)
	default:
		return r.OnHost(ctx, d.cpu, d.context)
	}
}

// openNamed opens the devices that the configuration names.
func (e *Engine) openNamed() error {
	if name := e.config.Device; name == "" || name == "auto" {
		if given := e.opened()[1:]; name == "" && len(given) > 0 {
			e.chosen = slices.Clone(given)
		}
		return nil
	}
	for name := range strings.SplitSeq(e.config.Device, ",") {
		d, err := e.named(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		if !slices.Contains(e.chosen, d) {
			e.chosen = append(e.chosen, d)
		}
	}
	// The first one's plans serve all, and the host can run a GPU's but not the reverse.
	if len(e.chosen) > 1 && e.chosen[0] == e.host {
		e.chosen[0], e.chosen[1] = e.chosen[1], e.chosen[0]
	}
	return nil
}

// Device returns the context of a device, which it opens if need be.
func (e *Engine) Device(name string) (*alloc.Context, error) {
	d, err := e.named(name)
	if err != nil {
		return nil, err
	}
	return d.context, nil
}

// named returns a device, which it opens if need be.
func (e *Engine) named(name string) (*device, error) {
	if name == "cuda" || name == "vulkan" {
		name = e.usualGPU(name)
	}
	if d, err := e.find(name); d != nil || err != nil {
		return d, err
	}
	e.opening.Lock()
	defer e.opening.Unlock()
	if d, err := e.find(name); d != nil || err != nil { // another goroutine has opened it meanwhile
		return d, err
	}
	descriptor, err := e.openDescriptor(name)
	if err != nil {
		return nil, err
	}
	return e.adopt(descriptor), nil
}

// find returns an open device, or nil.
func (e *Engine) find(name string) (*device, error) {
	if e.closed.Load() {
		return nil, alloc.ErrClosed
	}
	for _, d := range e.opened() {
		if d.info.Name == name {
			return d, nil
		}
	}
	return nil, nil
}

// openBest returns the best real GPU, or nil.
func (e *Engine) openBest() *device {
	e.opening.Lock()
	defer e.opening.Unlock()
	if open := e.opened(); len(open) > 1 {
		return open[1]
	}
	for _, name := range [...]string{"cuda", "vulkan"} {
		descriptor, err := e.openDescriptor(e.usualGPU(name))
		if err != nil {
			continue
		}
		if !descriptor.Info().Software {
			return e.adopt(descriptor)
		}
		_ = descriptor.Close() // it was never used
	}
	return nil
}
