package engine

import (
	"sync"

	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// A planCache keeps the plans for one target, by the bytes of their graphs.
type planCache struct {
	target plan.Target

	mu         sync.RWMutex
	young, old map[string]*cachedPlan
	bytes      int // of the young keys
}

// A cachedPlan is a plan, with what the engine works out from it only once.
type cachedPlan struct {
	*plan.Plan
	layout *layout // nil unless the plan is small
	times  runTimes
}

// generationBytes bounds a cache. When the young plans reach it they become the
// old, and the old are dropped, so a plan survives as long as it is used. A loop over
// ever longer slices has a plan for each length, so there is room for several thousand.
const generationBytes = 4 << 20

func (c *planCache) plan(nodes []plan.Node) *cachedPlan {
	key := bytesOf(nodes)
	c.mu.RLock()
	p, old := c.young[string(key)], c.old
	c.mu.RUnlock()
	if p != nil {
		return p
	}
	if p = old[string(key)]; p == nil {
		p = &cachedPlan{Plan: plan.New(nodes, c.target)}
		if isSmall(p.Plan) {
			p.layout = layOut(p.Plan)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.bytes > generationBytes {
		c.old = c.young
		c.young, c.bytes = map[string]*cachedPlan{}, 0
	}
	c.young[string(key)] = p
	c.bytes += len(key)
	return p
}
