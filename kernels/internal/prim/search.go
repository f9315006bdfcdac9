package prim

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/array"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A search is the top k of a product. It computes the scores a piece at a time, and
// each piece improves on the results of those before it. See [scoring] for its operands.
type search struct {
	Run
	pieceBytes int // the most, of the product and the scores together
	target     plan.Target

	// These are the device's own ways.
	scratch  func(t op.Type, rows, cols int) (plan.Memory, error)
	multiply func(multiplication) error
	pipeline func(*plan.Pipeline, *plan.Batch) error
	topK     func(topKJob) error

	planned      *plan.Plan // for the product of the last piece
	plannedShape array.Shape
}

func searchWork(shapes []array.Shape) float64 {
	left, right := shapes[2], shapes[4]
	return float64(left.Rows) * float64(right.Cols) * float64(2*left.Cols+10)
}

func searchOnHost(h *hostCall) error {
	return search{
		Run:        h.Run,
		pieceBytes: 4 << 20, // which stay in the last level of cache
		target:     h.Target(),
		scratch:    h.scratchMatrix,
		multiply:   func(m multiplication) error { return h.Multiplier(m.typ).Multiply(h.ctx, h.Threads(), m.forHost()) },
		pipeline:   func(p *plan.Pipeline, b *plan.Batch) error { return h.Executor.Run(h.ctx, &plan.Step{Pipeline: p}, b) },
		topK:       func(j topKJob) error { return h.scoped(func() error { return j.onHost(h) }) },
	}.run()
}

func searchOnGPU(g *gpuCall) error {
	// Each piece costs a few small kernels, so pieces are as large as keeps the device
	// busy, and otherwise a small part of the scores.
	left, right := g.Batch.Operands[2], g.Batch.Operands[4]
	busy := g.Limits().Units * 128 << 10
	allScores := float64(left.Rows) * float64(right.Cols) * float64(g.Step.Operands[0].Type.Size())
	return search{
		Run:        g.Run,
		pieceBytes: min(int(min(max(allScores/4, float64(busy)), float64(8*busy))), g.Spare()/2),
		target:     g.Target(),
		scratch:    g.Scratch,
		multiply:   func(m multiplication) error { return g.Multiply(m.forGPU()) },
		pipeline:   g.Pipeline,
		topK:       func(j topKJob) error { return j.onGPU(g.Queue) },
	}.run()
}

func (s search) run() error {
	left, columns, below := s.Batch.Operands[2], s.Batch.Operands[3], s.Batch.Operands[4]
	right := within(below, alloc.Whole(left.Cols, below.Cols))
	leftType, columnsType, rightType := s.Step.Operands[2].Type, s.Step.Operands[3].Type, s.Step.Operands[4].Type
	job := s.topKJob(plan.Memory{Rows: left.Rows, Cols: right.Cols})
	t := leftType
	if job.scoring.ofFloat32 {
		t = op.Float32
	}
	cellBytes := t.Size()
	if job.typ != t {
		cellBytes += job.typ.Size()
	}
	shape := job.pieceShape(func(piece array.Shape) bool { return piece.Rows <= s.pieceBytes/cellBytes/piece.Cols })
	products, err := s.scratch(t, shape.Rows, shape.Cols)
	allScores := products
	if err == nil && job.typ != t {
		allScores, err = s.scratch(job.typ, shape.Rows, shape.Cols)
	}
	if err != nil {
		return err
	}
	return job.eachPiece(shape, func(r alloc.Range) error {
		piece := job.piece(r)
		if job.down {
			r = alloc.Range{Row0: r.Col0, Row1: r.Col1, Col0: r.Row0, Col1: r.Row1}
		}
		product, scores := reshaped(products, r), reshaped(allScores, r)
		a := within(left, alloc.Range{Row0: r.Row0, Row1: r.Row1, Col1: left.Cols})
		b := within(right, alloc.Range{Row1: right.Rows, Col0: r.Col0, Col1: r.Col1})
		err := s.product(multiplication{t, product, a, b, leftType, rightType})
		if err == nil && !job.scoring.plain() {
			err = s.pipeline(job.scoring.pipeline(r, scores, product, columns, below, columnsType, right.Rows))
		}
		if err != nil {
			return err
		}
		piece.lines = scores
		if job.down {
			piece.lines = transposed(scores)
		}
		return s.topK(piece)
	})
}

// reshaped returns the start of scratch memory as a matrix of the size of r.
func reshaped(m plan.Memory, r alloc.Range) plan.Memory {
	m.Rows, m.Cols, m.RowStride = r.Rows(), r.Cols(), r.Cols()*m.ColStride
	return m
}

// product computes c = a @ b as the planner would. With a b of one column or a few, it
// chooses a pipeline that runs at the speed of memory, where tiles would be nearly empty.
func (s *search) product(p multiplication) error {
	c, a, b := p.c, p.a, p.b
	if a.Rows == 1 || a.ColStride != p.aType.Size() || p.bType != p.typ {
		return s.multiply(p)
	}
	if shape := (array.Shape{Rows: c.Rows, Cols: c.Cols}); shape != s.plannedShape {
		s.planned, s.plannedShape = planProduct(s.target, p), shape
	}
	step := s.planned.Steps[0]
	if len(s.planned.Steps) > 1 || step.Pipeline == nil {
		return s.multiply(p)
	}
	batch := &plan.Batch{Rows: step.Rows}
	for _, o := range step.Operands {
		m := c
		if input := s.planned.Slots[o.Slot].Input; input >= 0 {
			m = [...]plan.Memory{a, b}[input]
		}
		if o.Transposed {
			m = transposed(m)
		}
		if m.Rows == 1 { // it is broadcast
			m.RowStride = 0
		}
		batch.Operands = append(batch.Operands, m)
	}
	return s.pipeline(step.Pipeline, batch)
}

// planProduct plans the product of the inputs 0 and 1.
func planProduct(target plan.Target, p multiplication) *plan.Plan {
	target.Primitives = []plan.Primitive{plan.Product: {Work: productWork}}
	var nodes []plan.Node
	add := func(n plan.Node, like plan.Memory) int32 {
		n.Rows, n.Cols = like.Rows, like.Cols
		nodes = append(nodes, n)
		return int32(len(nodes) - 1)
	}
	a := add(plan.Node{Kind: plan.Input, Type: p.aType, Number: 0}, p.a)
	if p.aType != p.typ {
		a = add(plan.Node{Kind: plan.Cast, Type: p.typ, Args: [3]int32{a}}, p.a)
	}
	b := add(plan.Node{Kind: plan.Input, Type: p.typ, Number: 1}, p.b)
	c := add(plan.Node{Kind: plan.MatMul, Type: p.typ, Args: [3]int32{a, b}}, p.c)
	add(plan.Node{Kind: plan.Result, Type: p.typ, Args: [3]int32{c}}, p.c)
	return plan.New(nodes, target)
}
