package engine

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/rects"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/expr"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
	"github.com/daphne-lite/daphne-lite/kernels/internal/shard"
)

// This file evaluates as one of several ranks. Package shard divides each step and moves
// its cells, and hands this rank's piece back to be run as any step is.

// spansRanks reports whether the other ranks are doing the same evaluation.
func (v *evaluation) spansRanks() bool { return v.team != nil && !v.alone }

// mayChangePitch reports whether an input may get a snapshot with shorter rows. A small plan would read it where
// it lies, and perhaps sum it in another order. Ranks must not risk that, since one may be refused its grips and another not.
func (v *evaluation) mayChangePitch(in *array.Array) bool {
	cells := in.Extent()
	return in.Shape().Rows > 1 && in.Shape().Cols < cells.Storage.Bounds().Cols() && v.targets.overlapping(cells, nil) != nil
}

// computeOnRanks reports false if each rank is to do all of the evaluation, which then sends nothing.
func (v *evaluation) computeOnRanks() (done bool, err error) {
	if err := v.noteGraph(); err != nil {
		return true, err
	}
	devices, _ := v.choose()
	p := devices[0].plans.plan(v.graph.Nodes).Plan
	involved := slices.ContainsFunc(v.graph.Inputs, v.team.IsSharded) || v.team.HasLargeWork(p)
	for _, t := range v.targets.list {
		shard.Touch(t.array)
		involved = involved || v.team.Owns(t.array)
	}
	if !involved {
		return false, nil
	}
	v.dropSmallResults()
	v.plan, v.ranOn = p, devices
	errand := v.team.Begin("evaluate")
	err = v.fillSlots()
	v.closeSnapshots()
	if err != nil { // this rank cannot take part, so the others must learn of it before they begin
		return true, errand.Abandon(err)
	}
	err = v.runSteps(devices, func(s *plan.Step, devices []*device) error {
		if v.watched() {
			v.site.Store(v.siteOf(s))
		}
		return errand.Step(member{v, devices}, p, s, v.operands(s), v.params(s))
	})
	if err := errand.Finish(cmp.Or(v.conclude(err), v.Check())); err != nil {
		return true, err
	}
	v.deliver()
	return true, nil
}

// noteGraph makes the evaluation part of the ranks' history. It first gives them all the seeds of rank 0,
// since a fresh one differs in each process.
func (v *evaluation) noteGraph() error {
	g, team := &v.graph, v.team
	team.NoteBytes(bytesOf(g.Nodes))
	var seeds []uint64
	v.reseed(func(seed uint64) uint64 {
		seeds = append(seeds, seed)
		return seed
	})
	if len(seeds) > 0 {
		if err := team.Agree(); err != nil {
			return err
		}
		first := team.Words(seeds)
		v.reseed(func(uint64) (seed uint64) {
			seed, first = first[0], first[1:]
			return seed
		})
	}
	team.Note(g.Scalars...)
	team.NoteBytes(bytesOf(g.Ranges))
	for _, params := range g.Params {
		team.NoteBytes(prim.AppendParams(nil, params))
	}
	for _, in := range g.Inputs {
		team.NoteArray(in)
	}
	for _, t := range v.targets.list {
		team.NoteArray(t.array)
	}
	return nil
}

// reseed replaces every seed of the graph, in an order that its nodes fix.
func (v *evaluation) reseed(replace func(uint64) uint64) {
	g := &v.graph
	for _, n := range g.Nodes {
		if n.Kind == plan.Random {
			g.Scalars[n.Number] = replace(g.Scalars[n.Number])
		}
	}
	for i, params := range g.Params {
		g.Params[i] = prim.Reseed(params, replace)
	}
}

// bytesOf returns the memory of a list whose elements have no pointers and no padding.
func bytesOf[T plan.Node | alloc.Range](list []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(list[0])))
}

// operands returns those of a step, with nil for the results that have no array yet.
func (v *evaluation) operands(s *plan.Step) []*array.Array {
	list := make([]*array.Array, len(s.Operands))
	for i := range s.Operands {
		if o := &s.Operands[i]; v.slots[o.Slot].array != nil {
			list[i] = v.operand(o)
		}
	}
	return list
}

// A snapshot is a clone of some cells of a storage.
type snapshot struct {
	*array.Array
	cells alloc.Range
}

// snapshotSharded is [evaluation.snapshot], with one clone for all the inputs that overlap the same
// target. A row that several of them lack, as in a stencil, then travels only once.
func (v *evaluation) snapshotSharded(i int, in *array.Array) error {
	t, wanted := v.targets.overlapping(in.Extent(), nil), in.Extent().Range
	shot, known := v.snapshots[t]
	if !known {
		shot.cells = wanted
		for _, other := range v.graph.Inputs {
			if other.Overlaps(t.array) {
				shot.cells = rects.Hull(shot.cells, other.Extent().Range)
			}
		}
		all, err := array.ViewOf(t.Storage, in.Type(), shot.cells)
		if err != nil {
			return err
		}
		defer all.Close()
		if shot.Array, err = v.team.Clone(all, all.Shape().Whole()); err != nil {
			return err
		}
		if v.snapshots == nil {
			v.snapshots = map[*target]snapshot{}
		}
		v.snapshots[t] = shot
	}
	view, err := array.ViewOf(shot.Extent().Storage, in.Type(), wanted.Shift(-shot.cells.Row0, -shot.cells.Col0))
	v.slots[i] = slot{array: view, owned: true}
	return err
}

// closeSnapshots leaves them to the slots that have views of them.
func (v *evaluation) closeSnapshots() {
	for _, shot := range v.snapshots {
		shot.Close()
	}
	clear(v.snapshots)
}

// A member is this rank in an evaluation of them all. It is a [shard.Local].
type member struct {
	*evaluation
	devices []*device
}

func (m member) Provide(s *plan.Step, reusable func(*array.Array) bool) ([]*array.Array, error) {
	err := m.provide(s, func(i int) bool { return m.mayOverwrite(i) && reusable(m.slots[i].array) })
	return m.operands(s), err
}

// Run gives the operands slots of their own for as long as the piece runs.
func (m member) Run(s *plan.Step, p shard.Piece) error {
	if err := m.mayRun(s, p.Rows); err != nil {
		return err
	}
	first := len(m.slots)
	defer func() {
		closeOwned(m.slots[first:])
		m.slots = slices.Delete(m.slots, first, len(m.slots))
	}()
	piece := scaled(s, p.Fraction)
	piece.Operands = slices.Clone(s.Operands)
	whole := batch{row0: p.Row0, rows: p.Rows, accumulate: p.Accumulate}
	for i, a := range p.Operands {
		piece.Operands[i].Slot, piece.Operands[i].Partial = len(m.slots), false
		m.slots = append(m.slots, slot{array: a})
		whole.parts = append(whole.parts, partOf(a))
	}
	if err := m.runWhole(piece, onlyUsed(piece, whole), m.devices); err != nil {
		return blame(s, err)
	}
	return nil
}

func (m member) Assign(into []*array.Array, values []*expr.Expr) error {
	jobs := make([]Job, len(into))
	for i := range jobs {
		jobs[i] = Job{Expr: values[i], Into: into[i]}
	}
	own := m.evaluations.Get().(*evaluation)
	own.alone = true
	return own.eval(m.ctx, jobs, nil)
}

func (m member) Access(a *array.Array, mode alloc.Mode, f func(array.Grid) error) error {
	return m.accessHere(a, mode, f)
}

func (m member) Host() (context.Context, isa.Level) { return m.ctx, m.host.cpu.Level() }
