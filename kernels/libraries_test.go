package kernels_test

import (
	"io"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/cuda"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cublas"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cusolver"
	"github.com/daphne-lite/daphne-lite/kernels/internal/nvlib"
)

// No other test would fail if a probe refused a good library, since our own kernels would serve.
func TestNVIDIAsLibrariesPassTheirProbes(t *testing.T) {
	testenv.Use(t, "cuda")
	for name, open := range map[string]func(nvlib.Device) (io.Closer, error){
		"cublas":   func(d nvlib.Device) (io.Closer, error) { return cublas.Open(d) },
		"cusolver": func(d nvlib.Device) (io.Closer, error) { return cusolver.Open(d) },
	} {
		t.Run(name, func(t *testing.T) {
			device, err := cuda.Open(0)
			testenv.Opened(t, "cuda", err, alloc.ErrNoDevice)
			defer device.Close()
			library, err := open(device)
			if err != nil {
				testenv.Missing(t, name, err)
			}
			if err := library.Close(); err != nil {
				t.Error(err)
			}
		})
	}
}
