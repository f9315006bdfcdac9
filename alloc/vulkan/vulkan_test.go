package vulkan

import (
	"errors"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan/internal/vk"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
)

func mustOpen(t testing.TB, options Options) *Descriptor {
	d, err := Open(0, options)
	if err != nil {
		testenv.Missing(t, "vulkan", err)
	}
	return d
}

func TestConformance(t *testing.T) {
	alloctest.TestDescriptor(t, func(t *testing.T) alloc.IAllocationDescriptor { return mustOpen(t, Options{}) })
}

func TestConformanceWithMinimalLimits(t *testing.T) {
	alloctest.TestDescriptor(t, func(t *testing.T) alloc.IAllocationDescriptor { return mustOpen(t, Options{Minimal: true}) })
}

func TestMissingOrdinal(t *testing.T) {
	if _, err := Open(99, Options{}); !errors.Is(err, alloc.ErrNoDevice) {
		t.Errorf("got %v, want ErrNoDevice", err)
	}
}

// Silence from the layers means nothing unless they are known to be heard.
func TestValidationIsHeard(t *testing.T) {
	d, err := Open(0, Options{Validate: true})
	if err != nil {
		testenv.Missing(t, "tools", err)
	}
	if _, err := d.device.NewBuffer(16, vk.Working); err != nil { // and never freed
		t.Fatal(err)
	}
	if err := d.Close(); err == nil || !strings.Contains(err.Error(), "validation") {
		t.Errorf("closing with a leaked buffer: got %v, want a validation error", err)
	}
}

func BenchmarkTransfers(b *testing.B) {
	d := mustOpen(b, Options{})
	defer d.Close()
	alloctest.BenchmarkTransfers(b, d)
}
