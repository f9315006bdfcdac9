// Package exampletest has what the tests of the examples share.
package exampletest

import (
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/matrix"
)

// Open returns a runtime that is closed when the test ends. The device "fake" emulates a GPU.
// It skips the test if the device is not there.
func Open(t testing.TB, config matrix.Config) *matrix.Runtime {
	t.Helper()
	testenv.Use(t, config.Device)
	if config.Device == "fake" {
		config.Descriptors = []alloc.IAllocationDescriptor{alloctest.NewFake("fake", 1<<30)}
	}
	runtime, err := matrix.Open(config)
	testenv.Opened(t, config.Device, err, matrix.ErrNoDevice)
	t.Cleanup(func() { Check(t, runtime.Close()) })
	return runtime
}

// OnEachDevice runs f in parallel subtests, with a runtime on each device that is there.
func OnEachDevice(t *testing.T, config matrix.Config, f func(*testing.T, *matrix.Runtime)) {
	for _, device := range testenv.Devices() {
		t.Run(device, func(t *testing.T) {
			t.Parallel()
			config := config
			config.Device = device
			f(t, Open(t, config))
		})
	}
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// GPU returns the counters of the runtime's GPU, and false if it has none. It fails the test
// if the host has had to do work that was meant for that GPU.
func GPU(t testing.TB, runtime *matrix.Runtime) (counters kernels.DeviceReport, ok bool) {
	t.Helper()
	report := runtime.Report()
	if len(report.HostFallbacks) > 0 {
		t.Errorf("the host took over: %v", report.HostFallbacks)
	}
	last := report.Devices[len(report.Devices)-1]
	return last, last.Name != "host"
}
