package engine

import (
	"context"
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/errs"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// A Job asks for the values of an expression: in Into, or else as a new Result. With
// CheckOnly it asks for its errors alone, which come before those of later checks and of all other jobs.
type Job struct {
	Expr         *expr.Expr
	Into, Result *array.Array
	CheckOnly    bool
}

// An evaluation is the state of one call of Eval. They are pooled, with their
// lists, so that a small one allocates little.
type evaluation struct {
	*Engine
	ctx  context.Context
	jobs []Job

	planned []*Job       // those that need a kernel, in the order of the plan's outputs
	roots   []*expr.Expr // of the planned jobs
	targets targets
	*setup
	plan  *plan.Plan
	ranOn []*device // the latest time, or nil if that was as a small plan

	slots   []slot
	spent   spentArrays
	runner  runner
	failure heldFailure

	production prim.Production // of the step in hand

	alone     bool // whether it is work of this rank's own, of which the others know nothing
	snapshots map[*target]snapshot

	smallResults []smallResult
	smallRunner  *smallRunner

	// These are for [Engine.Assign].
	room   expr.Room
	recent recentAssignments
}

func (e *Engine) newEvaluation() *evaluation {
	return &evaluation{Engine: e, setup: new(setup), smallRunner: new(smallRunner)}
}

// Eval computes the jobs together, and closes the spent arrays.
func (e *Engine) Eval(ctx context.Context, jobs []Job, spent []*array.Array) error {
	return e.evaluations.Get().(*evaluation).eval(ctx, jobs, spent)
}

func (v *evaluation) eval(ctx context.Context, jobs []Job, spent []*array.Array) error {
	defer v.end()
	v.ctx = ctx
	for i := range jobs {
		jobs[i].Result = nil
	}
	v.jobs = append(v.jobs, jobs...)
	for _, a := range spent {
		v.spent.add(a)
	}
	if err := v.run(); err != nil {
		return err
	}
	for i := range jobs {
		jobs[i].Result = v.jobs[i].Result
		v.jobs[i].Result = nil
	}
	return nil
}

// end closes all that v still holds, and gives v back to its pool.
func (v *evaluation) end() {
	v.emptySlots()
	for _, job := range v.jobs {
		job.Result.Close()
	}
	v.spent.closeAll()
	v.forget()
	v.jobs = emptied(v.jobs)
	v.putBack()
}

func (v *evaluation) putBack() {
	v.ctx, v.room = nil, expr.Room{} // so that they keep nothing alive
	v.alone = false
	v.evaluations.Put(v)
}

// forget undoes [evaluation.describe].
func (v *evaluation) forget() {
	v.failure.error = nil
	v.targets.reset()
	v.reset()
	v.dropSmallResults()
	v.planned, v.roots = emptied(v.planned), emptied(v.roots)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

func (v *evaluation) run() error {
	if err := v.describe(); err != nil {
		return err
	}
	return v.compute()
}

// describe builds the graph of the jobs, and sets its plan up if that is small. The result
// holds for as long as [expr.Graph.Current] says, wherever the matrices go.
func (v *evaluation) describe() error {
	if v.closed.Load() {
		return fmt.Errorf("evaluate: %w", alloc.ErrClosed)
	}
	for i := range v.jobs {
		if err := v.admit(&v.jobs[i]); err != nil {
			return err
		}
	}
	if v.idle() {
		return nil
	}
	if err := v.buildGraph(); err != nil {
		return err
	}
	return v.setUpSmall()
}

// idle reports whether the jobs that have been described need no kernel.
func (v *evaluation) idle() bool { return len(v.planned) == 0 && !v.graph.Checks() }

// compute runs the jobs that have been described.
func (v *evaluation) compute() error {
	if v.idle() {
		return nil
	}
	v.ranOn = nil
	if v.spansRanks() {
		if done, err := v.computeOnRanks(); done {
			return err
		}
	}
	switch ran, err := v.runSmall(v.setup); {
	case err != nil:
		return err
	case ran:
		return v.deliverSmall()
	}
	v.dropSmallResults()
	devices, times := v.choose()
	wasLost := devices[0].lost.Load()
	err := v.computeOn(devices, times)
	if !wasLost && v.mayStartAgain(devices[0], err) {
		v.emptySlots()
		return v.computeOn(devices, nil)
	}
	return err
}

// computeOn runs the jobs on the given devices, and notes how long that takes unless times is nil.
func (v *evaluation) computeOn(devices []*device, times *runTimes) error {
	v.ranOn = devices
	v.plan = devices[0].plans.plan(v.graph.Nodes).Plan
	if err := v.fillSlots(); err != nil {
		return err
	}
	if devices[0] == v.host {
		if err := v.copySlivers(); err != nil {
			return err
		}
	}
	if err := v.conclude(times.measure(devices[0], func() error { return v.runHere(devices) })); err != nil {
		return err
	}
	v.deliver()
	return nil
}

// deliver gives the jobs the results that the steps have computed.
func (v *evaluation) deliver() {
	for i, job := range v.planned {
		if job.Into == nil {
			s := &v.slots[v.plan.Outputs[i]]
			job.Result = s.array
			s.owned = false
		}
	}
}

// runSteps runs or queues the steps of the plan, whose slots have been filled.
func (v *evaluation) runSteps(devices []*device, run func(*plan.Step, []*device) error) error {
	explain := v.config.Explain != nil && !v.plan.Explained.Swap(true)
	for _, step := range v.plan.Steps {
		if explain {
			v.explain(step, devices[0])
		}
		if err := run(step, devices); err != nil {
			return blame(step, err)
		}
		for _, i := range step.Last {
			v.free(i)
		}
	}
	return nil
}

// runHere runs all the steps in this process, and leaves a GPU's faults to whoever checks next.
func (v *evaluation) runHere(devices []*device) error {
	if err := v.runSteps(devices, v.step); err != nil {
		return err
	}
	for _, d := range devices {
		// After a failure, the GPU's faults keep their tiers, to be compared with it.
		if d.gpu == nil || d.lost.Load() || !v.plan.Tiered || v.failure.error != nil {
			continue
		}
		if err := d.gpu.Do(v.ctx, &plan.Step{}, (*gpu.Queue).EndTiers); err != nil {
			return err
		}
	}
	return nil
}

// admit lists a job for planning, or does it at once if it needs no kernel.
func (v *evaluation) admit(job *Job) (err error) {
	x := job.inMemory()
	if x.Err() != nil {
		return x.Err()
	}
	if job.CheckOnly {
		if job.Into != nil {
			return fmt.Errorf("assign the values of a job that only checks: %w", alloc.ErrRange)
		}
		v.graph.Check(x)
		return nil
	}
	if job.Into != nil {
		if err := checkInto(x, job.Into); err != nil || x.Shape().Cells() == 0 {
			return err
		}
		// Whether rows can be shared depends on the garbage collector, and so might differ between ranks.
		if v.team == nil && job.Into.ShareRows(expr.ArrayOf(x)) {
			return nil
		}
		v.targets.add(job.Into, len(v.planned))
	} else if value, ok := expr.FillOf(x); ok {
		job.Result, err = array.New(x.Type(), x.Shape(), alloc.Constant{Bits: value.Bits()})
		return err
	} else if a := expr.ArrayOf(x); a != nil {
		job.Result, err = v.Clone(a, a.Shape().Whole())
		return err
	}
	v.planned = append(v.planned, job)
	v.roots = append(v.roots, x)
	return nil
}

func checkInto(x *expr.Expr, into *array.Array) error {
	if x.Shape() != into.Shape() {
		return fmt.Errorf("assign %v to %v: %w", x.Shape(), into.Shape(), errs.ErrShape)
	}
	if x.Type() != into.Type() {
		return fmt.Errorf("assign %v to %v: %w", x.Type(), into.Type(), errs.ErrType)
	}
	return into.CheckOpen()
}

func (v *evaluation) buildGraph() error {
	if err := v.targets.index(); err != nil {
		return err
	}
	if err := v.graph.Build(v.roots); err != nil {
		return err
	}
	outputs := v.graph.Nodes[len(v.graph.Nodes)-len(v.planned):]
	for _, t := range v.targets.list {
		outputs[t.job].Kind, outputs[t.job].Strip = plan.Into, t.array.IsStrip()
	}
	return nil
}

func (v *evaluation) explain(s *plan.Step, d *device) {
	if !d.runs(s) || v.staysOnHost(s) {
		d = v.host
	}
	v.config.Explain(v.siteOf(s), d.info.Name, v.plan.Describe(s))
}
