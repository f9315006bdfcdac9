//go:build linux

package nvlib_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/host"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cublas"
	"github.com/daphne-lite/daphne-lite/kernels/internal/cusolver"
	"github.com/daphne-lite/daphne-lite/kernels/internal/nvlib"
)

// A hostDevice is the GPU of the stand-in.
type hostDevice struct{ alloc.IAllocationDescriptor }

func (hostDevice) Do(f func(stream uintptr) error) error { return f(0) }

func newDevice(t *testing.T) hostDevice {
	d := hostDevice{host.New()}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// A behaviour is what a stand-in does when it is to run a kernel.
type behaviour struct{ works, status int }

// build makes a stand-in, and returns the function that counts its open handles.
func (b behaviour) build(t *testing.T, path string) (openHandles dynlib.Func) {
	if _, err := exec.LookPath("cc"); err != nil {
		testenv.Missing(t, "tools", err)
	}
	cc := exec.Command("cc", "-shared", "-fPIC", "-fno-math-errno", fmt.Sprint("-DWORKS=", b.works), fmt.Sprint("-DSTATUS=", b.status),
		"-o", path, "testdata/standin.c")
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	library, err := dynlib.Open(path)
	if err != nil {
		testenv.Missing(t, "tools", err) // as under an emulator, for which cc does not compile
	}
	if err := library.Resolve(map[string]*dynlib.Func{"openHandles": &openHandles}); err != nil {
		t.Fatal(err)
	}
	return openHandles
}

const wrongArchitecture = 8 // a status

func TestOnlyALibraryThatComputesIsUsed(t *testing.T) {
	working := behaviour{works: 1}
	for _, b := range []behaviour{working, {status: wrongArchitecture}, {works: 0}} {
		path := filepath.Join(t.TempDir(), "standin.so")
		openHandles := b.build(t, path)
		t.Setenv("DAPHNE_CUBLAS", path)
		t.Setenv("DAPHNE_CUSOLVER", path)
		check := func(h io.Closer, err error) {
			if (err == nil) != (b == working) {
				t.Errorf("%T, with a stand-in of %+v: got the error %v", h, b, err)
			}
			if err == nil && h.Close() != nil {
				t.Errorf("%T does not close", h)
			}
		}
		check(cublas.Open(newDevice(t)))
		check(cusolver.Open(newDevice(t)))
		if n := int32(openHandles.Call()); n != 0 {
			t.Errorf("a stand-in of %+v has %d handles left", b, n)
		}
	}
}

// The library has a name of its own, so that no real one is found first.
func TestAnOlderVersionServesIfTheNewestFails(t *testing.T) {
	home := t.TempDir()
	t.Setenv("CUDA_HOME", home)
	if err := os.Mkdir(filepath.Join(home, "lib64"), 0o700); err != nil {
		t.Fatal(err)
	}
	newest := behaviour{status: wrongArchitecture}.build(t, filepath.Join(home, "lib64", "libstandin.so.13"))
	older := behaviour{works: 1}.build(t, filepath.Join(home, "lib64", "libstandin.so.11"))
	library := nvlib.Library{
		Name: "standIn", Versions: []int{13, 12, 11}, NoMemory: -1,
		Create: "cusolverDnCreate", Destroy: "cusolverDnDestroy", SetStream: "cusolverDnSetStream",
	}
	var root dynlib.Func
	h, err := library.Open(newDevice(t), map[string]*dynlib.Func{"cusolverDnXpotrf": &root}, func(h *nvlib.Handle) error {
		return h.Probe([]float32{9}, 3, func(addr uint64, _ nvlib.Workspace) error { return h.Call(root, 0, 0, 1, 0, uintptr(addr)) })
	})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	if ofNewest, ofOlder := int32(newest.Call()), int32(older.Call()); ofNewest != 0 || ofOlder != 1 {
		t.Errorf("the newest version has %d handles and the older %d, want 0 and 1", ofNewest, ofOlder)
	}
}
