package kernels_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// An inspector is a device that shows each program to a tool, and runs none.
type inspector struct {
	alloc.IAllocationDescriptor
	limits   alloc.Limits
	t        *testing.T
	tool     []string
	programs int
	merged   bool // whether one of them was a merged kernel
}

func (d *inspector) Limits() alloc.Limits                     { return d.limits }
func (d *inspector) Launch(alloc.Kernel, int, []uint64) error { return nil }

func (d *inspector) Load(p alloc.Program) (alloc.Kernel, error) {
	d.programs++
	d.merged = d.merged || p.Entry == "merged"
	path := filepath.Join(d.t.TempDir(), "kernel."+string(d.limits.Dialect))
	if err := os.WriteFile(path, p.Code, 0o600); err != nil {
		return nil, err
	}
	if out, err := exec.Command(d.tool[0], append(d.tool[1:], path)...).CombinedOutput(); err != nil {
		d.t.Errorf("%s: %v\n%s", p.Entry, err, out)
	}
	return p, nil
}

func TestToolsAcceptTheEmittedCode(t *testing.T) {
	for dialect, tool := range map[alloc.Dialect][]string{
		alloc.PTX:   {"ptxas", "-arch=sm_90", "-O0", "--warning-as-error", "-o", os.DevNull},
		alloc.SPIRV: {"spirv-val", "--target-env", "vulkan1.2"},
	} {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(tool[0]); err != nil {
				testenv.Missing(t, "tools", err)
			}
			limits := alloc.Limits{Dialect: dialect, Float64: true, Tensor64: dialect == alloc.PTX, Threads: 1024, Groups: 65535, Args: 32, SharedBytes: 48 << 10, Subgroup: 32, Units: 100, ByteAccess: true}
			d := &inspector{IAllocationDescriptor: enginetest.Descriptors(t, "fake")[0], limits: limits, t: t, tool: tool}
			b := bench{t, enginetest.Open(t, Config{Descriptors: []alloc.IAllocationDescriptor{d}, Strict: true})}
			for _, typ := range op.Types() {
				leaf := func(rows, cols int) term {
					return term{Ref(b.array(typ, rows, cols, pattern)), newPlain(rows, cols, pattern)}
				}
				x, y := leaf(5, 1).x, leaf(5, 1).x
				for _, code := range op.Codes() {
					if code.Takes(typ) {
						x = Map(code, []*Expr{x, y, y}[:code.Arity()]...)
					}
				}
				for _, to := range op.Types() {
					x = Cast(Cast(x, to), typ)
				}
				b.eval(x)
				c := composer{Rand: rand.New(rand.NewPCG(*modelSeed, uint64(typ))), typ: typ, sizes: []int{1, 3, 16, 64, 300, 2000}, cells: 100_000, leaf: leaf}
				for range scaled(8) {
					rows := c.size(1)
					b.eval(c.term(rows, c.size(rows), 3).x)
				}
			}
			for _, typ := range shortTypes() {
				cases := wideningCases(b.leaves(typ, typ), b.leaves(op.Int8, op.Float32))
				b.eval(cases["distances"])
				b.eval(cases["a product of both"])
			}
			for _, f := range narrowFormats() {
				b.eval(StoreAs(Ref(b.array(op.Float32, 5, 3, pattern)), f.typ))
			}
			for _, n := range noises() {
				b.eval(n.expr(Shape{Rows: 5, Cols: 4}))
			}
			b.eval(RandPermutation(5, 1))
			// So many tiny steps are merged into one kernel.
			var tiny [][]Job
			for _, typ := range op.Types() {
				x, total := b.array(typ, 5, 3, pattern), b.array(typ, 1, 1, pattern)
				tiny = append(tiny, []Job{{Expr: Reduce(op.Add, op.All, Ref(x)), Into: total}}, []Job{{Expr: Reverse(Ref(x)), Into: x}})
			}
			b.must(b.Repeat(t.Context(), 1000, tiny...))
			if !d.merged {
				t.Error("no merged kernel was inspected")
			}
			// Nothing runs, so the matrices need not be regular.
			for _, typ := range []op.Type{op.Float32, op.Float64} {
				square, tall := Ref(b.array(typ, 600, 600, pattern)), Ref(b.array(typ, 3000, 40, pattern))
				x, _ := Solve(square, square)
				q, _ := QR(tall)
				for _, x := range []*Expr{x, q, FactorLU(square).Cond(), Cholesky(square), LeastSquares(tall, tall), BlockMatMul(square, square, Blocks{Down: 5, Across: 5})} {
					b.eval(x)
				}
			}
			if d.programs < len(op.Types()) {
				t.Errorf("only %d programs were inspected", d.programs)
			}
		})
	}
}
