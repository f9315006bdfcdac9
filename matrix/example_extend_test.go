package matrix_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/kernels/op"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// A kernel in Go asks for its ranges in the host's context, wherever they are now.
func Example_hostKernel() {
	m := must(matrix.Full(2, 3, -1.0).MulElem(matrix.Cast[float64](matrix.Index(matrix.PerCol, 1, 3))).Eval())
	lease := must(m.Acquire(must(m.Runtime().Context("host")), matrix.ReadWrite))
	slices.Sort(op.Cells[float64](lease.Bytes[lease.Pitch:])[:3])
	lease.Release()
	fmt.Println(must(m.Abs().Values()))
	// Output: [0 1 2 2 1 0]
}

// doubleRows runs a program that doubles float64s: each group takes a row, and each
// thread a cell. Its arguments are the address and the pitch.
func doubleRows(m *matrix.DenseMatrix[float64], device string, code []byte) error {
	c, err := m.Runtime().Context(device)
	if err != nil {
		return err
	}
	rows, cols := m.Dims()
	gpu := c.Descriptor().(alloc.Launcher)
	kernel, err := gpu.Load(alloc.Program{Code: code, Entry: "twice", Threads: cols, Args: 2})
	if err != nil {
		return err
	}
	lease, err := m.Acquire(c, matrix.ReadWrite)
	if err != nil {
		return err
	}
	defer lease.Abort()
	if err := gpu.Launch(kernel, rows, []uint64{lease.Addr, uint64(lease.Pitch)}); err != nil {
		return err
	}
	lease.Release()
	return nil
}

func TestADeviceKernelOfOnesOwn(t *testing.T) {
	each(t, []string{"cuda", "vulkan"}, matrix.Config{}, func(r rig) {
		code := must(os.ReadFile("testdata/twice.ptx"))
		if r.device == "vulkan" {
			code = must(os.ReadFile("testdata/twice.spv"))
		}
		m := must(r.patterned(5, 7).Shift(1).Eval())
		r.moves(0, 0, func() { r.must(errors.Join(doubleRows(must(m.View(1, 4, 2, 6)), r.device, code), m.Assign(m.Neg()))) })
		r.check(m, func(i, j int) float64 { return -(pattern(i, j) + 1) * (1 + truth(i >= 1 && i < 4 && j >= 2 && j < 6)) })
	})
}

//go:generate spirv-as --target-env vulkan1.2 -o testdata/twice.spv testdata/twice.spvasm

// A shelf is a backend of one's own: memory that runs no kernels, and is kept in
// Go's heap. Pooling, eviction and validity come from the runtime.
type shelf struct {
	mu      sync.Mutex
	buffers map[*alloc.Buffer][]byte // nil once it is closed
	next    uint64
}

func newShelf() *shelf { return &shelf{buffers: map[*alloc.Buffer][]byte{}} }

func (*shelf) Info() alloc.Info { return alloc.Info{Name: "shelf", Memory: 1 << 30} }

func (s *shelf) do(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buffers == nil {
		return alloc.ErrClosed
	}
	return f()
}

func (s *shelf) Alloc(n int) (b *alloc.Buffer, err error) {
	err = s.do(func() error {
		if n <= 0 {
			return alloc.ErrRange
		} else if n > s.Info().Memory {
			return alloc.ErrNoMemory
		}
		s.next += 1 << 32
		b = &alloc.Buffer{Addr: s.next, Size: n}
		s.buffers[b] = make([]byte, n)
		return nil
	})
	return b, err
}

func (s *shelf) Free(b *alloc.Buffer) error {
	return s.do(func() error {
		if s.buffers[b] == nil {
			return alloc.ErrClosed
		}
		delete(s.buffers, b)
		return nil
	})
}

// move copies rows. A region with no buffer stands for the host's memory.
func (s *shelf) move(dst, src alloc.Region, host []byte, e alloc.Extent) error {
	return s.do(func() error {
		memory := [2][]byte{host, host}
		for i, r := range [...]alloc.Region{dst, src} {
			if r.Buffer != nil {
				memory[i] = s.buffers[r.Buffer]
			}
			if !e.Fits(len(memory[i]), r.Offset, r.Pitch) {
				return alloc.ErrRange
			}
		}
		for i := 0; i < e.Rows && e.Width > 0; i++ {
			copy(memory[0][dst.Offset+i*dst.Pitch:][:e.Width], memory[1][src.Offset+i*src.Pitch:])
		}
		return nil
	})
}

func (s *shelf) Upload(dst alloc.Region, src []byte, pitch int, e alloc.Extent) error {
	return s.move(dst, alloc.Region{Pitch: pitch}, src, e)
}

func (s *shelf) Download(dst []byte, pitch int, src alloc.Region, e alloc.Extent) error {
	return s.move(alloc.Region{Pitch: pitch}, src, dst, e)
}

func (s *shelf) Copy(dst, src alloc.Region, e alloc.Extent) error { return s.move(dst, src, nil, e) }

func (s *shelf) Wait() error { return s.do(func() error { return nil }) }

func (s *shelf) Close() error {
	_ = s.do(func() error { s.buffers = nil; return nil }) // closing again does nothing
	return nil
}

func TestABackendOfOnesOwn(t *testing.T) {
	alloctest.TestDescriptor(t, func(*testing.T) alloc.IAllocationDescriptor { return newShelf() })
}

func Example_backend() {
	runtime := must(matrix.Open(matrix.Config{Descriptors: []alloc.IAllocationDescriptor{newShelf()}}))
	defer runtime.Close()
	m := must(matrix.FromFunc(100, 100, func(i, j int) float64 { return float64(i - j) }, runtime))
	check(m.Prefetch("shelf"))
	check(m.Set(5, 5, 1))
	check(m.Prefetch("shelf")) // only the one cell moves
	fmt.Println(runtime.Report().Devices[1].BytesIn)
	// Output: 80008
}
