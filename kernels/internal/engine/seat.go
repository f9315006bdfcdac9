package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/kernels/internal/shard"
)

// This file opens an engine as one of several ranks. They must all make the same plans, and compute
// the same bits for what each does whole. So they must have the same kinds of device, and no
// choice between those may depend on a time or on where data happens to be.

// joinRanks ends [Open], which has met the given error on this rank, or none.
func (e *Engine) joinRanks(failure error) error {
	const usualShardAbove = 1 << 20
	g := e.config.Group
	if e.config.ShardAbove < 0 {
		failure = cmp.Or(failure, fmt.Errorf("shard above %d bytes: %w", e.config.ShardAbove, alloc.ErrRange))
	}
	if err := g.Conclude(failure); err != nil {
		return err
	}
	if e.chosen == nil {
		if err := e.findCommonGPU(); err != nil {
			return err
		}
	}
	mine := e.describeSetting()
	if first := string(g.Broadcast([]byte(mine))); first != mine {
		failure = fmt.Errorf("the ranks must be alike, but rank 0 has %s, and rank %d has %s: %w", first, g.Seat().Rank, mine, ranks.ErrDiverged)
	}
	var observe func(alloc.Event)
	if e.config.Observe != nil {
		observe = func(event alloc.Event) { e.config.Observe(e.site.Load(), event) }
	}
	g.Fail(failure)
	budgets, err := g.Everyones(uint64(e.host.context.Budget()))
	if err != nil {
		return err
	}
	sizes := shard.Sizes{Large: cmp.Or(e.config.ShardAbove, usualShardAbove), Budget: int(slices.Min(budgets)), OnGPU: len(e.usedGPUs()) > 0}
	e.team = shard.New(g, e.host.context, sizes, observe)
	return nil
}

// findCommonGPU settles what auto has: a GPU if every rank finds one, and else none.
func (e *Engine) findCommonGPU() error {
	best := e.openBest()
	var found uint64
	if best != nil && best.gpu != nil {
		found = 1
	}
	all, err := e.config.Group.Everyones(found)
	if err == nil && !slices.Contains(all, 0) {
		e.auto.gpu = []*device{best}
	}
	return err
}

// usedGPUs returns those on which a rank computes.
func (e *Engine) usedGPUs() []*device {
	return slices.DeleteFunc(slices.Concat(e.chosen, e.auto.gpu), func(d *device) bool { return d == e.host })
}

// describeSetting returns all that the plans and their results depend on.
func (e *Engine) describeSetting() string {
	parts := []string{"a host with " + e.host.cpu.Level().String()}
	for _, d := range e.usedGPUs() {
		kind, _, _ := strings.Cut(d.info.Name, ":")
		parts = append(parts, fmt.Sprintf("%s on %s", kind, d.info.Model))
	}
	c := e.config
	settings := fmt.Sprintf("the settings %v", []any{c.Unfused, c.Strict, c.ShardAbove, c.HostMemory, c.DeviceMemory})
	return strings.Join(append(parts, settings), ", ")
}

// chooseAsAllRanks is [evaluation.choose] by the plan alone.
func (v *evaluation) chooseAsAllRanks() []*device {
	if v.auto.gpu == nil || v.host.plans.plan(v.graph.Nodes).layout != nil {
		return v.hostAlone
	}
	return v.auto.gpu
}

// realGPUs returns the GPUs of a kind on this machine, or if there are none, those that the CPU emulates.
func realGPUs(kind string) []alloc.Info {
	all, _ := listBackend(kind) // opening one gives the error again
	if found := slices.DeleteFunc(slices.Clone(all), func(info alloc.Info) bool { return info.Software }); len(found) > 0 {
		return found
	}
	return all
}

// usualGPU returns the device that a kind stands for. The ranks of a machine take its GPUs in turn.
func (e *Engine) usualGPU(kind string) string {
	if g := e.config.Group; g != nil {
		if found := realGPUs(kind); len(found) > 0 {
			return found[g.Seat().Neighbour%len(found)].Name
		}
	}
	return kind + ":0"
}

// partOfGPU returns the budget of a rank on a GPU that its neighbours may share, or 0 for all of it.
func (e *Engine) partOfGPU(info alloc.Info) int {
	const driversPart = 1 << 29 // that each process takes beside its budget
	sharers := e.config.Group.Seat().Neighbours
	if !strings.Contains(e.config.Device, ":") {
		kind, _, _ := strings.Cut(info.Name, ":")
		sharers = intmath.CeilDiv(sharers, max(len(realGPUs(kind)), 1))
	}
	if sharers == 1 {
		return 0
	}
	return max(info.Memory/sharers-driversPart, info.Memory/sharers/2)
}
