// Package cublas multiplies matrices and solves triangular systems with NVIDIA's
// library, if it is installed.
package cublas

import (
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
	"github.com/daphne-lite/daphne-lite/kernels/internal/nvlib"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// A Handle queues work on one device. It is safe for concurrent use.
type Handle struct {
	*nvlib.Handle
	doubles, singles routines
}

func library() *nvlib.Library {
	const statusAllocFailed = 3
	return &nvlib.Library{
		Name: "cuBLAS", Versions: []int{13, 12, 11}, NoMemory: statusAllocFailed,
		Create: "cublasCreate_v2", Destroy: "cublasDestroy_v2", SetStream: "cublasSetStream_v2",
	}
}

// Off reports whether the user has turned the library off.
func Off() bool { return library().Off() }

// Open loads the library; see [nvlib.Library.Open].
func Open(device nvlib.Device) (h *Handle, err error) {
	h = &Handle{doubles: routinesOf[float64](), singles: routinesOf[float32]()}
	h.Handle, err = library().Open(device, map[string]*dynlib.Func{
		"cublasDgemm_v2": &h.doubles.gemm, "cublasDsyrk_v2": &h.doubles.syrk, "cublasDsyrkx": &h.doubles.syrkx,
		"cublasSgemm_v2": &h.singles.gemm, "cublasSsyrk_v2": &h.singles.syrk, "cublasSsyrkx": &h.singles.syrkx,
		"cublasDtrsm_v2": &h.doubles.trsm, "cublasDtrsv_v2": &h.doubles.trsv,
		"cublasStrsm_v2": &h.singles.trsm, "cublasStrsv_v2": &h.singles.trsv,
	}, h.probe)
	if err != nil {
		return nil, err
	}
	return h, nil
}

// probe multiplies two matrices of 2 × 2.
func (h *Handle) probe(candidate *nvlib.Handle) error {
	h.Handle = candidate
	cells := []float32{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8} // C, A and B
	return h.Probe(cells, 1*5+2*7, func(addr uint64, _ nvlib.Workspace) error {
		matrix := func(i uint64) Operand { return Operand{Addr: addr + 16*i, Stride: 2} }
		return h.Multiply(Product{Type: op.Float32, M: 2, N: 2, K: 2, C: matrix(0), A: matrix(1), B: matrix(2)})
	})
}

func (h *Handle) routinesFor(t op.Type) *routines {
	if t == op.Float32 {
		return &h.singles
	}
	return &h.doubles
}
