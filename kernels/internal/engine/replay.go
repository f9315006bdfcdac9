package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/gpu"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/internal/prim"
)

// This file gives a GPU many turns of [Engine.Repeat] at once. It leases all their matrices
// together, and keeps what lies between the steps in an arena, as small plans do on the host.
// Every turn then has the same launches, which are recorded once.

// These are in bytes moved, with arithmetic counted as the bytes that take as long.
const (
	replayStepCost = 16 << 20 // of the average step; a longer one hides the time of its launch
	replayTurnCost = 1 << 30  // of a turn, which a desktop's watchdog may time as one
	replayCost     = 16 << 30 // of all that is queued at once, which cannot be cancelled
	workPerByte    = 8
)

// replayStepSeconds is [replayStepCost] for a slow GPU, to which some hundreds of steps go as one.
const replayStepSeconds = 2e-3

// A replay is the turn of a Repeat, as it is to run on one GPU.
type replay struct {
	device   *device
	body     []*evaluation // those that need a kernel
	plans    []*plan.Plan  // by evaluation
	layouts  []*layout     // of the plans, in the arena
	straight [][]int       // by evaluation: the slots that are written in their targets, and not there
	cost     int           // of a turn
	arena    int           // bytes
	flag     *array.Array  // of [Engine.Repeat], or nil

	residents residents
}

// replayTurns queues up to so many turns on a GPU, and returns how many. That is none if their
// steps must run one by one, for now or for good.
func replayTurns(ctx context.Context, d *device, body []*Prepared, turns int, flag *array.Array) (int, error) {
	r := &replay{device: d, flag: flag}
	defer r.residents.close()
	for _, p := range body {
		if err := p.refresh(); err != nil {
			return 0, err
		}
		if !p.evaluation.idle() {
			r.body = append(r.body, p.evaluation)
		}
	}
	if !r.plan() || !r.residents.find(d, r.body) || flag != nil && !r.residents.writes(flag) {
		return 0, nil
	}
	played := 0
	err := d.withClaim(ctx, d.claim(batch{parts: r.residents.parts}), func() (err error) {
		played, err = r.play(ctx, turns)
		return err
	})
	if played == 0 && (d.isLostBy(err) || errors.Is(err, gpu.ErrNotRecorded) || errors.Is(err, alloc.ErrNoMemory)) {
		return 0, nil
	}
	return played, err
}

// plan plans the evaluations, and reports whether the device runs all their steps, and those are short.
func (r *replay) plan() bool {
	d := r.device
	steps, cost, seconds := 0, 0.0, 0.0
	for _, v := range r.body {
		p := d.plans.plan(v.graph.Nodes).Plan
		for _, s := range p.Steps {
			steps++
			seconds += d.gpu.Seconds(s, replayStepSeconds)
			cost += float64(s.Bytes) + s.Work/workPerByte
			if !d.runs(s) || cost > replayTurnCost {
				return false
			}
		}
		var straight []int
		for i, job := range v.planned {
			if v.mayWriteStraight(p, p.Outputs[i], job.Into) {
				straight = append(straight, p.Outputs[i])
			}
		}
		l := layOut(p, straight...)
		r.straight = append(r.straight, straight)
		r.plans, r.layouts = append(r.plans, p), append(r.layouts, l)
		r.arena = max(r.arena, l.bytes)
	}
	r.cost = int(cost)
	short := steps > 0 && r.cost/steps <= replayStepCost && seconds/float64(steps) <= replayStepSeconds
	return short && r.arena <= d.context.Budget()/16
}

// play leases the memory, records a turn, and queues it. It returns the number of turns that
// may have been queued, also with an error.
func (r *replay) play(ctx context.Context, turns int) (played int, err error) {
	defer r.residents.leases.abort()
	if err := r.residents.lease(r.device); err != nil {
		return 0, err
	}
	arena, err := r.device.context.Scratch(max(r.arena, 1))
	if err != nil {
		return 0, err
	}
	defer arena.Release()
	recording := r.device.gpu.Record()
	defer recording.Close()
	for i := range r.body {
		if err := r.record(ctx, recording, i, arena.Addr); err != nil {
			return 0, err
		}
	}
	if r.flag != nil {
		played, err = recording.PlayWhile(r.residents.memoryOf(r.flag).Region, turns, replayCost/r.cost)
	} else {
		// A long loop gives its claim up when another goroutine wants one, and is then recorded again.
		undisturbed := func() bool { return ctx.Err() == nil && !r.device.awaited() }
		played, err = recording.Play(turns, replayCost/r.cost, undisturbed)
	}
	if err == nil {
		r.residents.leases.release()
	}
	return played, err
}

// deviceCells says where some cells are on a GPU.
type deviceCells struct {
	first uint64
	pitch int
}

func (c deviceCells) memory(s *plan.Slot) plan.Memory {
	m := plan.Dense(s.Type, s.Rows, s.Cols)
	m.Addr, m.RowStride = c.first, c.pitch
	return m
}

// record adds the launches of evaluation n to a recording.
func (r *replay) record(ctx context.Context, recording *gpu.Recording, n int, arena uint64) error {
	v, p := r.body[n], r.plans[n]
	slots, late := r.locateSlots(n, arena)
	var b plan.Batch
	for _, step := range p.Steps {
		v.wholeBatch(&b, step)
		for i := range step.Operands {
			o, m := &step.Operands[i], &b.Operands[i]
			cells := slots[o.Slot]
			m.Addr = cells.first + uint64(v.locate(m, p, o, cells.pitch, step.Rows))
		}
		var err error
		if step.Pipeline != nil {
			err = recording.Run(ctx, step, &b)
		} else {
			err = prim.Run{Step: step, Batch: &b, Params: v.params(step)}.OnGPU(ctx, recording)
		}
		if err != nil {
			return blame(step, err)
		}
	}
	if p.Tiered {
		if err := recording.Do(ctx, &plan.Step{}, (*gpu.Queue).EndTiers); err != nil {
			return err
		}
	}
	for _, job := range late {
		slot := p.Outputs[job]
		s := &p.Slots[slot]
		to, from := r.residents.cellsOf(v.planned[job].Into).memory(s), slots[slot].memory(s)
		if err := recording.Do(ctx, &plan.Step{}, func(q *gpu.Queue) error { return q.Copy(s.Type, to, from) }); err != nil {
			return err
		}
	}
	return nil
}

// locateSlots finds the cells of each slot of evaluation n. It also returns the jobs whose
// outputs are in the arena, and need a [lateCopy].
func (r *replay) locateSlots(n int, arena uint64) (slots []deviceCells, late []int) {
	v, p, offsets := r.body[n], r.plans[n], r.layouts[n].offsets
	for i, s := range p.Slots {
		cells := deviceCells{arena + uint64(offsets[i]), s.Cols * s.Type.Size()}
		if s.Input >= 0 {
			cells = r.residents.cellsOf(v.graph.Inputs[s.Input])
		}
		slots = append(slots, cells)
	}
	for i, job := range v.planned {
		if slices.Contains(r.straight[n], p.Outputs[i]) {
			slots[p.Outputs[i]] = r.residents.cellsOf(job.Into)
		} else {
			late = append(late, i)
		}
	}
	return slots, late
}
