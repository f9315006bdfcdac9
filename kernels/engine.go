package kernels

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/engine"
	"github.com/daphne-lite/daphne-lite/kernels/op"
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

	// HostMemory is the host's budget in bytes. What does not fit goes to temporary
	// files. With 0 the budget is the machine's memory, and what does not fit is an error,
	// until [Engine.FromSource] is called.
	HostMemory int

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

	// World, if set, makes the engine one of several ranks that run the same program. All of
	// them must make the same calls in the same order, from Open on.
	World *World

	// ShardAbove is the size in bytes from which the ranks split a matrix by rows, or 0 for 1 MiB.
	ShardAbove int
}

// An Engine evaluates expressions. It is safe for concurrent use.
type Engine struct{ inner *engine.Engine }

// Open returns an engine. A device that it names but cannot open is an error,
// which wraps [alloc.ErrNoDevice].
func Open(config Config) (*Engine, error) {
	settings := engine.Config{
		Device: config.Device, Descriptors: config.Descriptors, DeviceMemory: config.DeviceMemory, HostMemory: config.HostMemory,
		Threads: config.Threads, Unfused: config.Unfused, Strict: config.Strict, Collect: config.Collect,
		Group: config.World.group(), ShardAbove: config.ShardAbove,
	}
	if config.Observe != nil {
		settings.Observe = func(site int32, event alloc.Event) { config.Observe(Site(site), event) }
	}
	if config.Explain != nil {
		settings.Explain = func(site int32, device, text string) { config.Explain(Site(site), device, text) }
	}
	inner, err := engine.Open(settings)
	if err != nil {
		return nil, err
	}
	return &Engine{inner}, nil
}

// Devices lists the devices of this machine, the host first, and says why each
// other that it looked for is missing.
func Devices() (found []alloc.Info, missing []error) { return engine.Devices() }

// Device returns the context of a device, which it opens if need be.
func (e *Engine) Device(name string) (*alloc.Context, error) { return e.inner.Device(name) }

// Host returns the context of the host's memory.
func (e *Engine) Host() *alloc.Context { return e.inner.Host() }

// Contexts returns the contexts of the open devices, the host's first.
func (e *Engine) Contexts() []*alloc.Context { return e.inner.Contexts() }

// Threads returns the number of threads that work on the host may use.
func (e *Engine) Threads() int { return e.inner.Threads() }

// A Job asks for the values of an expression.
type Job struct {
	Expr *Expr

	// Into, if not nil, takes the values. It must have their shape and type, and
	// must not overlap the Into of another job of the same evaluation.
	Into *Array

	// Result is set, if Into is nil, to a new array that the caller must close.
	Result *Array

	// CheckOnly asks for no values, but for any [CellError] that computing all of them would give.
	// Such a job has neither Into nor Result, and shares what the others compute.
	//
	// Of several errors, that of the first such job is returned, and those of all other jobs come
	// last. So work that was put off can join a later evaluation, and still fail first. The order
	// holds for 255 jobs that may fail. After an error, an Into may then hold any values.
	CheckOnly bool
}

func appendInnerJobs(inner []engine.Job, jobs []Job) []engine.Job {
	for _, job := range jobs {
		inner = append(inner, engine.Job{Expr: job.Expr.inner(), Into: job.Into.inner(), CheckOnly: job.CheckOnly})
	}
	return inner
}

// Eval computes the jobs together, so that they share work and passes over
// memory. On a GPU it returns once the work is queued.
//
// The spent arrays are operands that the caller has no more use for. Eval closes
// them, and may write results over them. After an error there are no results and
// all other operands are as they were, except that an Into may hold some or all of
// its new values.
func (e *Engine) Eval(ctx context.Context, jobs []Job, spent ...*Array) error {
	const usual = 8 // so many fit on the stack
	innerJobs := appendInnerJobs(make([]engine.Job, 0, usual), jobs)
	innerSpent := make([]*array.Array, 0, usual)
	for _, a := range spent {
		innerSpent = append(innerSpent, a.inner())
	}
	err := e.inner.Eval(ctx, innerJobs, innerSpent)
	for i, job := range innerJobs {
		jobs[i].Result = (*Array)(job.Result)
	}
	return outerError(err)
}

// Prepared is jobs that are ready to be done many times. It is safe for concurrent
// use, but runs once at a time.
type Prepared struct{ inner *engine.Prepared }

// Prepare checks and plans jobs, each of which must have an Into or only check. It computes nothing.
func (e *Engine) Prepare(jobs []Job) (*Prepared, error) {
	inner, err := e.inner.Prepare(appendInnerJobs(nil, jobs))
	if err != nil {
		return nil, outerError(err)
	}
	return &Prepared{inner}, nil
}

// Run does what [Engine.Eval] would do with the jobs now.
func (p *Prepared) Run(ctx context.Context) error { return outerError(p.inner.Run(ctx)) }

// Repeat does what [Engine.Eval] would do with each list of jobs, in order, and does all
// that so many times. Every job must have an Into or only check. The jobs are planned only once,
// and a GPU is given whole turns at a time. After an error, it is not known how many turns were done.
func (e *Engine) Repeat(ctx context.Context, times int, lists ...[]Job) error {
	_, err := e.inner.Repeat(ctx, times, nil, innerLists(lists))
	return outerError(err)
}

// RepeatWhile is [Engine.Repeat] for up to so many times, and returns how many. It begins no turn
// while flag, which is one cell of Int64, is 0. A GPU is given one whole turn at a time.
func (e *Engine) RepeatWhile(ctx context.Context, flag *Array, times int, lists ...[]Job) (int, error) {
	switch {
	case flag == nil:
		return 0, fmt.Errorf("repeat while a flag that is nil: %w", alloc.ErrClosed)
	case flag.Shape() != Shape{1, 1}:
		return 0, fmt.Errorf("repeat while a flag of %v, which is not one cell: %w", flag.Shape(), ErrShape)
	case flag.Type() != op.Int64:
		return 0, fmt.Errorf("repeat while a flag of %v, which is not int64: %w", flag.Type(), ErrType)
	}
	done, err := e.inner.Repeat(ctx, times, flag.inner(), innerLists(lists))
	return done, outerError(err)
}

func innerLists(lists [][]Job) [][]engine.Job {
	inner := make([][]engine.Job, len(lists))
	for i, jobs := range lists {
		inner[i] = appendInnerJobs(nil, jobs)
	}
	return inner
}

// Compute returns the values of x as a new array.
func (e *Engine) Compute(ctx context.Context, x *Expr) (*Array, error) {
	jobs := []Job{{Expr: x}}
	err := e.Eval(ctx, jobs)
	return jobs[0].Result, err
}

// Clone returns a copy of the range r of a, which shares its memory until either
// is written.
func (e *Engine) Clone(a *Array, r alloc.Range) (*Array, error) {
	return outerArray(e.inner.Clone(a.inner(), r))
}

// Check returns the first [CellError] that a strict engine's GPUs have met since
// the last Check. It waits only for devices on which one is possible.
func (e *Engine) Check() error { return outerError(e.inner.Check()) }

// Wait returns when all queued work is done, with the result of [Engine.Check].
func (e *Engine) Wait() error { return outerError(e.inner.Wait()) }

// Close releases the devices, once no other call is under way. Arrays that are
// still open move to the host. Closing again does nothing.
func (e *Engine) Close() error { return e.inner.Close() }
