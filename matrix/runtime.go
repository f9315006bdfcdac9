package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A Config configures a [Runtime]. The zero Config chooses devices by cost.
type Config struct {
	// Device is "auto" or empty, to choose by cost and by where the data is;
	// or "host", "cuda", "cuda:N", "vulkan" or "vulkan:N"; or several of
	// those with commas, to split large pipelines by rows.
	Device string

	// Descriptors are backends of the caller's own, which the runtime closes.
	// Device may give their names. If it is empty, it names them all.
	Descriptors []alloc.IAllocationDescriptor

	DeviceMemory int  // the budget of each GPU in bytes, or 0 for all of its memory
	Threads      int  // on the host, or 0 for GOMAXPROCS
	Unfused      bool // whether to run one operation at a time, for comparison

	// HostMemory is the host's budget in bytes. Package matio reads a larger binary file
	// by ranges, and results that do not fit go to temporary files. With 0 the budget is the
	// machine's memory, and a result that does not fit is an error, unless such a file has been read.
	HostMemory int

	// Forgotten, if set, is given the file:line that made each matrix that is
	// reclaimed without having been closed. It is for debugging, slows the
	// making of matrices, and must not use this package.
	Forgotten func(origin string)

	// Observe, if set, is told of each kernel, transfer and eviction, from any
	// goroutine. Kernels are then waited for. It must not use this package.
	Observe func(alloc.Event)

	// World, if set, makes the runtime one of several ranks that run this program together and
	// split its large matrices by rows. It comes from package mpi, which gives the rules.
	World *World

	// ShardAbove is the size in bytes from which the ranks split a matrix, or 0 for 1 MiB.
	ShardAbove int
}

// A World is the processes that run one program together.
type World = kernels.World

// A Runtime is a set of open devices, with their pools and compiled kernels. It
// is safe for concurrent use. It must come from [Open] or [On].
type Runtime struct {
	engine      *kernels.Engine
	err         error // of opening it
	processWide bool  // whether it comes from On, and so is never closed
	root        Scope
	registry    registry
}

// Open returns a runtime of the caller's own.
func Open(config Config) (*Runtime, error) {
	r := open(config)
	if r.err != nil {
		return nil, r.err
	}
	return r, nil
}

func open(config Config) *Runtime {
	r := &Runtime{}
	r.root = Scope{runtime: r, ctx: context.Background(), depth: 1}
	r.registry.forgotten = config.Forgotten
	settings := kernels.Config{
		Device: config.Device, Descriptors: config.Descriptors, DeviceMemory: config.DeviceMemory, HostMemory: config.HostMemory,
		Threads: config.Threads, Unfused: config.Unfused, Collect: r.collect, World: config.World, ShardAbove: config.ShardAbove,
	}
	if config.Observe != nil {
		settings.Observe = func(_ kernels.Site, event alloc.Event) { config.Observe(event) }
	}
	r.engine, r.err = kernels.Open(settings)
	return r
}

// commons is what belongs to the process, and so cannot be passed in.
type commons struct {
	runtimes  sync.Map // by device, a func() *Runtime that opens it once
	withWraps sync.Map // the set of the runtimes that have wrapped memory
	wraps     wrapIndex

	// collecting is held during a collection and during a sweep. Following a weak
	// pointer while Go collects keeps its target alive, so a sweep at that time would
	// hide forgotten matrices from whoever is collecting.
	collecting sync.Mutex
}

var process = sync.OnceValue(func() *commons { return new(commons) })

// On returns the process's own runtime for a [Config.Device], and opens it the
// first time. If that fails, each use of the runtime returns the error. The empty
// name is the default runtime, whose device is in DAPHNE_DEVICE.
func On(device string) *Runtime {
	get, ok := process().runtimes.Load(device)
	if !ok {
		get, _ = process().runtimes.LoadOrStore(device, sync.OnceValue(func() *Runtime {
			r := open(Config{Device: cmp.Or(device, os.Getenv("DAPHNE_DEVICE"))})
			r.processWide = true
			if device == "" {
				r.root.depth = 0 // so that any place that the caller has named counts as inside it
			}
			return r
		}))
	}
	return get.(func() *Runtime)()
}

func (r *Runtime) scope() *Scope {
	if r == nil {
		return nil
	}
	return &r.root
}

// failure returns the reason why r has no engine, if it has none.
func (r *Runtime) failure() error {
	if r == nil || r.root.runtime == nil {
		return fmt.Errorf("a runtime that is nil or was never opened: %w", ErrClosed)
	}
	return r.err
}

// Context returns the pool of the named device, which it opens if need be. It is
// what [DenseMatrix.Acquire] takes.
func (r *Runtime) Context(device string) (*alloc.Context, error) {
	if err := r.failure(); err != nil {
		return nil, err
	}
	return r.engine.Device(device)
}

// Wait returns when all queued work is done, with its first error.
func (r *Runtime) Wait() error {
	if err := r.failure(); err != nil {
		return err
	}
	return r.engine.Wait()
}

// Trim gives the memory that r has cached back to the system and to the drivers of
// its GPUs. It evicts nothing. A runtime does the same by itself with memory that has
// been idle for some seconds. To free forgotten matrices too, call [Runtime.Reclaim] first.
func (r *Runtime) Trim() error {
	if err := r.failure(); err != nil {
		return err
	}
	var errs []error
	for _, c := range r.engine.Contexts() {
		errs = append(errs, c.Trim())
	}
	return errors.Join(errs...)
}

// A Report has the counters of a runtime's devices, and of its matrices.
type Report struct {
	kernels.Report
	Open      int `json:"open_matrices"`
	Reclaimed int `json:"reclaimed_matrices"` // that were forgotten without being closed
}

// Report returns the counters as they stand.
func (r *Runtime) Report() (report Report) {
	if r.failure() != nil {
		return report
	}
	report.Report = r.engine.Report()
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	report.Open = len(r.root.members)
	report.Reclaimed = r.registry.reclaimed
	return report
}

// Close frees the runtime's matrices and releases its devices, once no other call
// is under way. Closing again, or closing nil or a runtime from [On], does nothing.
func (r *Runtime) Close() error {
	if r == nil || r.processWide {
		return nil
	}
	if err := r.failure(); err != nil {
		return err
	}
	return errors.Join(r.root.Close(), r.engine.Close())
}
