// Package engine is the scheduler. It has a graph planned, chooses devices for the
// steps, leases their memory, and hands them to the executors. It alone decides
// that a step falls back to the host, and reports it.
//
// Package kernels gives the contracts of what it exports.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/host"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/shard"
)

// A Config is kernels.Config, with plain numbers for sites.
type Config struct {
	Device       string
	Descriptors  []alloc.IAllocationDescriptor
	DeviceMemory int
	HostMemory   int
	Threads      int
	Unfused      bool
	Strict       bool
	Observe      func(site int32, event alloc.Event)
	Explain      func(site int32, device, text string)
	Collect      func()
	Group        *ranks.Group // or nil
	ShardAbove   int
}

// An Engine evaluates expressions. It is safe for concurrent use.
type Engine struct {
	config      Config
	host        *device
	hostAlone   []*device   // the host, as a choice of devices
	chosen      []*device   // or nil, to choose by cost
	team        *shard.Team // or nil, if the engine is not one of several ranks
	smallHost   *device     // runs the small plans, or is nil if they must go the long way
	evaluations sync.Pool
	closed      atomic.Bool
	sourceCells atomic.Int64 // of all the arrays from [Engine.FromSource]

	callerSite atomic.Int32 // see [Engine.At]
	site       atomic.Int32 // of the work in hand, for Observe

	// Opening a GPU takes a large part of a second, so it holds up only those who
	// want to open one too. The list is replaced, and never changed.
	opening        sync.Mutex
	openDescriptor func(name string) (alloc.IAllocationDescriptor, error)
	devices        atomic.Pointer[[]*device] // all that are open, the host first

	mu        sync.Mutex // held only for moments
	fallbacks map[string]int
	auto      autoState
}

// mostThreads is far more than any machine has. The executor keeps a word for each.
const mostThreads = 1 << 20

// Open returns an engine.
func Open(config Config) (*Engine, error) {
	if config.Threads <= 0 && config.Group != nil {
		config.Threads = config.Group.Seat().Threads
	}
	if config.Threads <= 0 {
		config.Threads = runtime.GOMAXPROCS(0)
	}
	e := &Engine{config: config, fallbacks: map[string]int{}, openDescriptor: openBackend}
	e.evaluations.New = func() any { return e.newEvaluation() }
	e.devices.Store(new([]*device))
	e.host = e.adopt(host.New())
	e.hostAlone = []*device{e.host}
	for _, d := range config.Descriptors {
		e.adopt(d)
	}
	err := e.openNamed()
	if config.Threads > mostThreads {
		err = fmt.Errorf("%d threads: %w: the most is %d", config.Threads, alloc.ErrRange, mostThreads)
	}
	if config.Group != nil {
		err = e.joinRanks(err)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	affordsSmall := e.host.context.Budget() >= 2*smallBytes
	if !e.watched() && affordsSmall && (e.chosen == nil || e.chosen[0] == e.host) {
		e.smallHost = e.host.withOwnMemory()
	}
	return e, nil
}

// watched reports whether the caller is to be told of each step.
func (e *Engine) watched() bool { return e.config.Observe != nil || e.config.Explain != nil }

func (e *Engine) opened() []*device { return *e.devices.Load() }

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

// At sets the site of the transfers that the caller is about to cause, and of the
// steps that have no site of their own.
func (e *Engine) At(site int32) {
	if e.watched() {
		e.callerSite.Store(site)
		e.site.Store(site)
	}
}

// siteOf returns the site under which a step is observed and explained.
func (e *Engine) siteOf(s *plan.Step) int32 { return cmp.Or(s.Site, e.callerSite.Load()) }

// Check returns the first fault that a strict engine's GPUs have met since the last Check.
func (e *Engine) Check() error {
	if !e.config.Strict {
		return nil
	}
	var first error
	for _, d := range e.opened()[1:] {
		if !d.lost.Load() {
			first = earlier(first, d.unlessLost(sited(d.executor.Check())))
		}
	}
	return first
}

// Wait returns when all queued work is done, with the result of [Engine.Check].
func (e *Engine) Wait() error {
	for _, d := range e.opened()[1:] {
		if d.lost.Load() {
			continue
		}
		if err := d.context.Descriptor().Wait(); err != nil {
			d.isLostBy(err) // so that it is told once
			return fmt.Errorf("%s: %w", d.info.Name, err)
		}
	}
	return e.Check()
}

// NoteFallback counts an operation that ran on the host, unless no other device
// was asked for.
func (e *Engine) NoteFallback(name string) {
	if len(e.opened()) == 1 || slices.Contains(e.chosen, e.host) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fallbacks[name]++
}

// Fallbacks returns the counts of NoteFallback.
func (e *Engine) Fallbacks() map[string]int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.fallbacks)
}

// Usage is what one device has done.
type Usage struct {
	Name     string
	Launches int
	Lost     bool
	alloc.Counters
}

// Usage returns the counters of the open devices, the host's first.
func (e *Engine) Usage() []Usage {
	var list []Usage
	for _, d := range e.opened() {
		list = append(list, Usage{d.info.Name, d.executor.Launches(), d.lost.Load(), d.context.Counters()})
	}
	return list
}

// Close releases the devices.
func (e *Engine) Close() error {
	if e.closed.Swap(true) {
		return nil
	}
	e.opening.Lock()
	defer e.opening.Unlock()
	var failures []error
	for _, d := range slices.Backward(e.opened()) {
		err := errors.Join(d.executor.Close(), d.context.Close())
		if !d.lost.Load() {
			failures = append(failures, err)
		}
	}
	if e.smallHost != nil {
		failures = append(failures, e.smallHost.context.Close())
	}
	return errors.Join(failures...)
}
