// Package enginetest runs one test on every device.
package enginetest

import (
	"errors"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// Open returns an engine that is closed when the test ends, which fails if any
// matrix is then still open. The device "fake" is an [alloctest.Fake].
func Open(t testing.TB, config kernels.Config) *kernels.Engine {
	t.Helper()
	if config.Device == "fake" && config.Descriptors == nil {
		config.Descriptors = []alloc.IAllocationDescriptor{alloctest.NewFake("fake", 1<<30)}
	}
	e, err := kernels.Open(config)
	if errors.Is(err, alloc.ErrNoDevice) {
		testenv.Missing(t, config.Device, err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, d := range e.Report().Devices {
			if d.LeakedBytes != 0 && !t.Failed() {
				t.Errorf("%d bytes leaked on %s", d.LeakedBytes, d.Name)
			}
		}
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// GPUs returns the names of the devices that have a memory of their own.
func GPUs() []string { return []string{"fake", "vulkan", "cuda"} }

// All returns the names of all devices.
func All() []string { return append([]string{"host"}, GPUs()...) }

// Each runs f in parallel subtests, with an engine on each named device.
func Each(t *testing.T, devices []string, config kernels.Config, f func(*testing.T, *kernels.Engine)) {
	for _, name := range devices {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := config
			config.Device = name
			f(t, Open(t, config))
		})
	}
}
