package cuda

import (
	_ "embed"
	"errors"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/cheader"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
)

func mustOpen(t testing.TB) *Descriptor {
	d, err := Open(0)
	if err != nil {
		testenv.Missing(t, "cuda", err)
	}
	return d
}

func TestConformance(t *testing.T) {
	alloctest.TestDescriptor(t, func(t *testing.T) alloc.IAllocationDescriptor { return mustOpen(t) })
}

// The fake driver runs no kernels, so the suite is not shown a launcher.
func TestConformanceOverAFakeDriver(t *testing.T) {
	alloctest.TestDescriptor(t, func(*testing.T) alloc.IAllocationDescriptor {
		g := gpu{info: alloc.Info{Name: "cuda:0", Memory: fakeMemory}, maxPitch: 1 << 20}
		return struct{ alloc.Gauge }{newDescriptor(g, &fakeDriver{maxPitch: g.maxPitch}, 64<<10)}
	})
}

func TestMissingOrdinal(t *testing.T) {
	if _, err := Open(99); !errors.Is(err, alloc.ErrNoDevice) {
		t.Errorf("got %v, want ErrNoDevice", err)
	}
}

func TestBadCodeIsAnError(t *testing.T) {
	d := mustOpen(t)
	defer d.Close()
	if _, err := d.Load(alloc.Program{Code: []byte("not PTX"), Entry: "k", Threads: 1}); err == nil {
		t.Error("loaded text that is not PTX")
	}
}

//go:embed library.go
var librarySource string

func TestNumbersMatchTheHeader(t *testing.T) {
	header := filepath.Join(os.Getenv("CUDA_INCLUDE"), "cuda.h")
	if _, err := os.Stat(header); err != nil {
		testenv.Missing(t, "tools", "CUDA_INCLUDE names no folder with cuda.h")
	}
	claims := []string{
		"sizeof(CUDA_MEMCPY2D) == 128 && offsetof(CUDA_MEMCPY2D, dstXInBytes) == 56 && offsetof(CUDA_MEMCPY2D, WidthInBytes) == 112",
		"offsetof(CUDA_MEMCPY2D, srcMemoryType) == 16 && offsetof(CUDA_MEMCPY2D, srcDevice) == 32 && offsetof(CUDA_MEMCPY2D, srcPitch) == 48",
	}
	scope := cheader.Declarations(t, librarySource)
	for ours, theirs := range map[string]string{
		"errorOutOfMemory":             "CUDA_ERROR_OUT_OF_MEMORY",
		"attributeMaxPitch":            "CU_DEVICE_ATTRIBUTE_MAX_PITCH",
		"attributeMultiprocessorCount": "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
		"attributeUnifiedAddressing":   "CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING",
		"attributeComputeMajor":        "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
		"attributeFloat64Slowdown":     "CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO",
		"attributeMaxShared":           "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
		"functionMaxShared":            "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
		"streamNonBlocking":            "CU_STREAM_NON_BLOCKING",
		"eventDisableTiming":           "CU_EVENT_DISABLE_TIMING",
		"captureRelaxed":               "CU_STREAM_CAPTURE_MODE_RELAXED",
		"memoryUnified":                "CU_MEMORYTYPE_UNIFIED",
		"jitErrorLog":                  "CU_JIT_ERROR_LOG_BUFFER",
		"jitErrorLogSize":              "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES",
	} {
		claims = append(claims, fmt.Sprintf("%s == %v", theirs, scope.Lookup(ours).(*types.Const).Val()))
	}
	cheader.Assert(t, header, claims)
}

func BenchmarkTransfers(b *testing.B) {
	d := mustOpen(b)
	defer d.Close()
	alloctest.BenchmarkTransfers(b, d)
}
