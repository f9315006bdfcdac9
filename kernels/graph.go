package kernels

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A graph is the expressions of one evaluation, as the planner takes them: their
// structure apart from their arrays and scalars.
type graph struct {
	nodes   []plan.Node
	inputs  []*Array
	scalars []uint64

	// What has been added. A list is faster until it is long.
	seen    []*Expr // by node, or nil
	indexed map[*Expr]int32
}

const longList = 64

func (g *graph) reset() {
	clear(g.inputs)
	clear(g.seen)
	*g = graph{nodes: g.nodes[:0], inputs: g.inputs[:0], scalars: g.scalars[:0], seen: g.seen[:0]}
}

func (g *graph) push(n *plan.Node, x *Expr) int32 {
	id := int32(len(g.nodes))
	if g.nodes = append(g.nodes, *n); id < longList {
		g.seen = append(g.seen, x)
		return id
	}
	if g.indexed == nil {
		g.indexed = map[*Expr]int32{}
	}
	g.indexed[x] = id
	return id
}

// add returns the node of x.
func (g *graph) add(x *Expr) (int32, error) {
	if id := slices.Index(g.seen, x); id >= 0 {
		return int32(id), nil
	}
	if id, ok := g.indexed[x]; ok {
		return id, nil
	}
	if y := ofConstant(x); y != nil {
		return g.add(y)
	}
	var args [3]int32
	switch n := &x.node; n.Kind {
	case plan.Input:
		storage, r, err := x.array.Locate(x.Shape().Whole())
		if err != nil {
			return 0, err
		}
		if k, ok := storage.Constant(r); ok {
			return g.add(formula(k, x.Type(), x.Shape()))
		}
		i := slices.IndexFunc(g.inputs, x.array.same)
		if i < 0 {
			i, g.inputs = len(g.inputs), append(g.inputs, x.array)
		}
		args[0] = int32(i)
	case plan.Fill:
		args[0] = int32(len(g.scalars))
		g.scalars = append(g.scalars, x.scalar)
	default:
		for i := range n.Operands() {
			var err error
			if args[i], err = g.add(x.args[i]); err != nil {
				return 0, err
			}
		}
	}
	id := g.push(&x.node, x)
	g.nodes[id].Args = args
	return id, nil
}

// formula returns the expression that computes a constant matrix from no memory.
func formula(k alloc.Constant, t op.Type, shape Shape) *Expr {
	usual := Fill(op.FromBits(t, k.Bits), shape)
	if !k.HasOdd {
		return usual
	}
	at := func(axis op.Axis, i int) *Expr { return Map(op.Eq, Index(axis, shape), Const(op.Of(int64(i)))) }
	return Map(op.Select, Cast(Map(op.Mul, at(op.PerRow, k.OddRow), at(op.PerCol, k.OddCol)), t), Const(op.FromBits(t, k.OddBits)), usual)
}

// ofConstant returns a sum or an extreme of a constant matrix in a closed form,
// since walking it may take for ever. For anything else it returns nil.
func ofConstant(x *Expr) *Expr {
	if x.node.Kind != plan.Reduce || x.node.Code == op.Mul {
		return nil
	}
	of, code, t := x.args[0], x.node.Code, x.Type()
	k, ok := alloc.Constant{Bits: of.scalar}, of.isFill()
	if of.array != nil {
		k, ok = of.array.values(of.Shape().Whole())
	}
	n := count(x.node.Axis, of.Shape())
	if !ok || k.HasOdd && (x.node.Axis != op.All || n == 1) {
		return nil
	}
	total, _ := code.Identity(t)
	if k.HasOdd {
		total, n = code.Apply(total, op.FromBits(t, k.OddBits)), n-1
	}
	usual := op.FromBits(t, k.Bits)
	if code == op.Add {
		usual = op.Mul.Apply(usual, op.Int(t, int64(n)))
	}
	return Fill(code.Apply(total, usual), x.Shape())
}

// A planCache keeps the plans for one target, by the bytes of their graphs.
type planCache struct {
	target plan.Target

	mu         sync.RWMutex
	young, old map[string]*plan.Plan
	bytes      int // of the young keys
}

// generationBytes bounds a cache. When the young plans reach it they become the
// old, and the old are dropped, so a plan survives as long as it is used.
const generationBytes = 1 << 20

func (c *planCache) plan(nodes []plan.Node) *plan.Plan {
	key := unsafe.Slice((*byte)(unsafe.Pointer(&nodes[0])), len(nodes)*int(unsafe.Sizeof(nodes[0])))
	c.mu.RLock()
	p, old := c.young[string(key)], c.old
	c.mu.RUnlock()
	if p != nil {
		return p
	}
	if p = old[string(key)]; p == nil {
		p = plan.New(nodes, c.target)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.bytes > generationBytes {
		c.young, c.old, c.bytes = map[string]*plan.Plan{}, c.young, 0
	}
	c.young[string(key)] = p
	c.bytes += len(key)
	return p
}
