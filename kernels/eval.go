package kernels

import (
	"context"
	"fmt"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/simd"
)

// A Job asks for the values of an expression.
type Job struct {
	Expr *Expr

	// Into, if not nil, takes the values. It must have their shape and type, and
	// must not overlap the Into of another job of the same evaluation.
	Into *Array

	// Result is set, if Into is nil, to a new array that the caller must close.
	Result *Array
}

// An evaluation is the state of one call of Eval. They are pooled.
type evaluation struct {
	*Engine
	graph
	ctx     context.Context
	plan    *plan.Plan
	planned []*Job // in the order of the plan's outputs
	slots   []slot
	spent   []*Array

	leases  []alloc.Lease
	binding plan.Binding

	// Room for Assign.
	job    [1]Job
	room   [2]Expr
	call   simd.Call
	scalar uint64
}

type slot struct {
	array *Array
	owned bool // the evaluation made it, and closes it unless it is a result
}

// Eval computes the jobs together, so that they share work and passes over
// memory. On a GPU it returns once the work is queued.
//
// The spent arrays are operands that the caller has no more use for. Eval closes
// them, and may write results over them. After an error there are no results and
// all other operands are as they were, except that an Into may hold some or all of
// its new values.
func (e *Engine) Eval(ctx context.Context, jobs []Job, spent ...*Array) error {
	return e.evaluations.Get().(*evaluation).eval(ctx, jobs, spent)
}

// eval ends by giving v back to its pool.
func (v *evaluation) eval(ctx context.Context, jobs []Job, spent []*Array) error {
	v.ctx, v.spent = ctx, append(v.spent, spent...)
	err := v.run(jobs)
	for _, s := range v.slots {
		if s.owned {
			s.array.Close()
		}
	}
	for _, a := range spent {
		a.Close()
	}
	for i := 0; i < len(jobs) && err != nil; i++ {
		jobs[i].Result.Close()
		jobs[i].Result = nil
	}
	v.reset()
	v.ctx, v.planned, v.slots, v.spent = nil, emptied(v.planned), emptied(v.slots), emptied(v.spent)
	v.job, v.room = [1]Job{}, [2]Expr{} // so that they keep no array alive
	v.evaluations.Put(v)
	return err
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// Compute returns the values of x as a new array.
func (e *Engine) Compute(ctx context.Context, x *Expr) (*Array, error) {
	jobs := []Job{{Expr: x}}
	err := e.Eval(ctx, jobs)
	return jobs[0].Result, err
}

func (v *evaluation) run(jobs []Job) error {
	for i := range jobs {
		jobs[i].Result = nil
	}
	if v.closed.Load() {
		return fmt.Errorf("evaluate: %w", alloc.ErrClosed)
	}
	for i := range jobs {
		if err := v.admit(&jobs[i]); err != nil {
			return err
		}
	}
	if len(v.planned) == 0 {
		return nil
	}
	devices := v.choose()
	v.plan = devices[0].plans.plan(v.nodes)
	if err := v.bind(); err != nil {
		return err
	}
	if v.config.Explain != nil && !v.plan.Explained.Swap(true) {
		v.explain(devices[0])
	}
	for _, step := range v.plan.Steps {
		if err := v.step(step, devices); err != nil {
			return cellError(err)
		}
		for _, i := range step.Last {
			if s := v.slots[i]; s.owned || slices.Contains(v.spent, s.array) {
				s.array.Close()
			}
		}
	}
	for i, job := range v.planned {
		if s := &v.slots[v.plan.Outputs[i]]; job.Into == nil {
			job.Result, s.owned = s.array, false
		}
	}
	return nil
}

func (v *evaluation) explain(d *device) {
	for _, step := range v.plan.Steps {
		name := d.name
		if !d.executor.Runs(step) {
			name = v.host.name
		}
		v.config.Explain(Site(step.Site), name, v.plan.Describe(step))
	}
}

// admit adds a job to the graph, or does it at once if it needs no kernel.
func (v *evaluation) admit(job *Job) (err error) {
	x, kind := job.Expr, plan.Result
	switch {
	case x.err != nil:
		return x.err
	case job.Into != nil:
		if err := v.checkInto(job); err != nil || x.Shape().Cells() == 0 {
			return err
		}
		kind = plan.Into
	case x.node.Kind == plan.Fill:
		job.Result, err = NewConstant(x.Type(), x.Shape(), alloc.Constant{Bits: x.scalar})
		return err
	case x.node.Kind == plan.Input:
		job.Result, err = v.Clone(x.array, x.Shape().Whole())
		return err
	}
	id, err := v.add(x)
	if err == nil {
		n := plan.Node{Kind: kind, Type: x.Type(), Rows: x.node.Rows, Cols: x.node.Cols, Site: x.node.Site, Args: [3]int32{id}}
		n.Alone = kind == plan.Into && slices.ContainsFunc(v.planned, func(j *Job) bool { return j.Into != nil && j.Into.storage == job.Into.storage })
		v.push(&n, nil)
		v.planned = append(v.planned, job)
	}
	return err
}

func (v *evaluation) checkInto(job *Job) error {
	x, into := job.Expr, job.Into
	if x.Shape() != into.Shape() {
		return fmt.Errorf("assign %v to %v: %w", x.Shape(), into.Shape(), ErrShape)
	}
	if x.Type() != into.typ {
		return fmt.Errorf("assign %v to %v: %w", x.Type(), into.typ, ErrType)
	}
	for _, other := range v.planned {
		if other.Into != nil && other.Into.overlaps(into) {
			return fmt.Errorf("assign to both %v and %v of one matrix: %w", other.Into.cells, into.cells, alloc.ErrRange)
		}
	}
	_, _, err := into.Locate(into.Shape().Whole())
	return err
}

// bind puts the inputs and the Intos in their slots. An input that an Into would
// overwrite too early is replaced by a snapshot, which copies on write.
func (v *evaluation) bind() error {
	for _, in := range v.inputs { // a slice has no claim of its own, so its array must last
		if i := slices.Index(v.spent, in.owner); i >= 0 {
			v.spent = slices.Delete(v.spent, i, i+1)
		}
	}
	for _, s := range v.plan.Slots {
		if s.Input < 0 {
			v.slots = append(v.slots, slot{})
		} else {
			v.slots = append(v.slots, slot{array: v.inputs[s.Input]})
		}
	}
	for i, job := range v.planned {
		if job.Into == nil {
			continue
		}
		out := v.plan.Outputs[i]
		v.slots[out].array = job.Into
		for in, s := range v.slots {
			if v.plan.Slots[in].Input < 0 || !s.array.overlaps(job.Into) || s.array.same(job.Into) && v.plan.Reusable(in, out) {
				continue
			}
			snapshot, err := v.Clone(s.array, s.array.Shape().Whole())
			if err != nil {
				return err
			}
			v.slots[in] = slot{snapshot, true}
		}
	}
	return nil
}

// provide gives an array to each slot that a step writes: that of an operand
// which dies in the step if possible, so that the work is done in place.
func (v *evaluation) provide(step *plan.Step) (err error) {
	for _, o := range step.Operands {
		out := &v.slots[o.Slot]
		for _, i := range o.Reusable {
			in := v.slots[i]
			if out.array == nil && (in.owned || slices.Contains(v.spent, in.array)) && in.array.exclusive() {
				out.owned = true
				if out.array, err = in.array.View(in.array.Shape().Whole()); err != nil {
					return err
				}
			}
		}
		if out.array == nil {
			s := v.plan.Slots[o.Slot]
			out.owned = true
			if out.array, err = NewArray(s.Type, Shape{s.Rows, s.Cols}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Array) exclusive() bool { return a.storage.Exclusive(a.cells) }

// Clone returns a copy of the range r of a, which shares its memory until either
// is written.
func (e *Engine) Clone(a *Array, r alloc.Range) (*Array, error) {
	storage, r, err := a.Locate(r)
	if err == nil {
		storage, err = storage.Clone(e.host.context, r)
	}
	if err != nil {
		return nil, err
	}
	return &Array{storage: storage, cells: alloc.Whole(r.Rows(), r.Cols()), typ: a.typ}, nil
}
