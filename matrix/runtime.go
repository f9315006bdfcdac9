package matrix

import (
	"context"
	"errors"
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

	// Forgotten, if set, is given the file:line that made each matrix that is
	// reclaimed without having been closed. It is for debugging, slows the
	// making of matrices, and must not use this package.
	Forgotten func(origin string)

	// Observe, if set, is told of each kernel, transfer and eviction, from any
	// goroutine. Kernels are then waited for. It must not use this package.
	Observe func(alloc.Event)
}

// A Runtime is a set of open devices, with their pools and compiled kernels. It
// is safe for concurrent use.
type Runtime struct {
	engine *kernels.Engine
	err    error // of opening it
	shared bool
	root   Scope
	ledger ledger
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
	r.ledger.tell = config.Forgotten
	settings := kernels.Config{
		Device: config.Device, Descriptors: config.Descriptors, DeviceMemory: config.DeviceMemory,
		Threads: config.Threads, Unfused: config.Unfused, Collect: r.collect,
	}
	if config.Observe != nil {
		settings.Observe = func(_ kernels.Site, event alloc.Event) { config.Observe(event) }
	}
	r.engine, r.err = kernels.Open(settings)
	return r
}

// commons is what belongs to the process, and so cannot be passed in.
type commons struct {
	runtimes  sync.Map // of a func() *Runtime, by device
	borrowers sync.Map // the set of the runtimes that have wrapped memory
	wraps     wrapList
}

var process = sync.OnceValue(func() *commons { return new(commons) })

// On returns the process's shared runtime for a [Config.Device], and opens it the
// first time. If that fails, each use of the runtime returns the error. The empty
// name is the default runtime, whose device is in DAPHNE_DEVICE.
func On(device string) *Runtime {
	get, ok := process().runtimes.Load(device)
	if !ok {
		get, _ = process().runtimes.LoadOrStore(device, sync.OnceValue(func() *Runtime {
			config, depth := Config{Device: device}, 1
			if device == "" { // any place that the caller has named is inside it
				config.Device, depth = os.Getenv("DAPHNE_DEVICE"), 0
			}
			r := open(config)
			r.shared, r.root.depth = true, depth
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

// Context returns the pool of the named device, which it opens if need be. It is
// what [DenseMatrix.Acquire] takes.
func (r *Runtime) Context(device string) (*alloc.Context, error) {
	if r.err != nil {
		return nil, r.err
	}
	return r.engine.Device(device)
}

// Wait returns when all queued work is done, with its first error.
func (r *Runtime) Wait() error {
	if r.err != nil {
		return r.err
	}
	return r.engine.Wait()
}

// A Report has the counters of a runtime's devices, and of its matrices.
type Report struct {
	kernels.Report
	Open      int `json:"open_matrices"`
	Reclaimed int `json:"reclaimed_matrices"` // that were forgotten without being closed
}

// Report returns the counters as they stand.
func (r *Runtime) Report() (report Report) {
	if r.err == nil {
		report.Report = r.engine.Report()
	}
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	report.Open, report.Reclaimed = len(r.root.members), r.ledger.reclaimed
	return report
}

// Close frees the runtime's matrices and releases its devices, once no other call
// is under way. Closing again, or closing nil or a runtime from [On], does nothing.
func (r *Runtime) Close() error {
	if r == nil || r.shared {
		return nil
	}
	return errors.Join(r.root.Close(), r.engine.Close())
}
