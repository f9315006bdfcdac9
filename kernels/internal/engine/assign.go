package engine

import (
	"context"

	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Assign is [Engine.Eval] for one job that has an Into. If it has lately done the same
// small work on the same matrices, as in a loop, it runs that setup again.
func (e *Engine) Assign(ctx context.Context, into *array.Array, o *expr.Operation) error {
	v := e.evaluations.Get().(*evaluation)
	v.ctx = ctx
	x := expr.InMemory(o.In(&v.room), into.Type())
	known := v.recent.find(into, x)
	if known != nil && !e.closed.Load() {
		if ran, err := v.runSmall(known); ran {
			v.putBack()
			return err
		}
	}
	defer v.end()
	v.jobs = append(v.jobs, Job{Expr: x, Into: into})
	err := v.run()
	if err == nil && known == nil && v.small != nil && e.team == nil { // ranks must note every call
		v.setup = v.recent.exchange(into, v.setup)
	}
	return err
}

// inMemory returns what a job computes. That is narrow cells, if its array has those.
func (job *Job) inMemory() *expr.Expr {
	if job.Into != nil {
		return expr.InMemory(job.Expr, job.Into.Type())
	}
	return expr.InMemory(job.Expr, job.Expr.StoredAs())
}

// recentAssignments are the setups of the latest small assignments. They keep no array
// alive, since package matrix finds forgotten ones by their being unreachable.
type recentAssignments struct {
	list [16]recentAssignment
	next int // the first to be considered for replacement
}

type recentAssignment struct {
	into   array.Extent
	typ    op.Type
	reused bool // since it was last considered for replacement
	setup  *setup
}

// find returns the setup that assigns x to an array, or nil.
func (r *recentAssignments) find(into *array.Array, x *expr.Expr) *setup {
	if into.Closed() {
		return nil
	}
	for i := range r.list {
		a := &r.list[i]
		if into.Is(&a.into) && a.typ == into.Type() && a.setup.graph.Matches(x) {
			a.reused = true
			return a.setup
		}
	}
	return nil
}

// exchange keeps a setup, and returns one that is no longer needed. Those that a loop
// keeps using are spared, so that its other assignments do not push them out.
func (r *recentAssignments) exchange(into *array.Array, kept *setup) *setup {
	for r.list[r.next].reused {
		r.list[r.next].reused = false
		r.next = (r.next + 1) % len(r.list)
	}
	old := r.list[r.next].setup
	kept.graph.Detach()
	r.list[r.next] = recentAssignment{into: into.Extent(), typ: into.Type(), setup: kept}
	r.next = (r.next + 1) % len(r.list)
	if old == nil {
		return new(setup)
	}
	return old
}
