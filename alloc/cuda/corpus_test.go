package cuda

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/corpus"
	"github.com/daphne-lite/daphne-lite/internal/kir/ptx"
)

var (
	corpusFolder = flag.String("corpus", "", "the folder of kernels that tests have left, by DAPHNE_TEST_CORPUS")
	newPtxas     = flag.String("ptxas", "ptxas", "an assembler of CUDA 12.8 or later; the one on the path must be of CUDA 12")
)

func TestEveryKindOfKernelAssemblesForTheOldestAndTheNewestGPU(t *testing.T) {
	if *corpusFolder == "" {
		t.Skip("no -corpus")
	}
	// The fake GPU has tensor cores, so Vulkan's kernels stand for those of a GPU without them.
	kernels, err := corpus.Read(*corpusFolder, string(alloc.PTX), string(alloc.SPIRV))
	if err != nil {
		t.Fatal(err)
	}
	kernels = corpus.OneOfEachKind(kernels)
	path := filepath.Join(t.TempDir(), "kernel.ptx")
	for _, k := range kernels {
		if err := os.WriteFile(path, ptx.Emit(k), 0o600); err != nil {
			t.Fatal(err)
		}
		oldest := "sm_50"
		if k.Has(kir.OpMma) {
			oldest = "sm_90"
		}
		for target, tool := range map[string]string{oldest: "ptxas", "sm_120": *newPtxas} {
			out, err := exec.Command(tool, "-arch="+target, "-O0", "--warning-as-error", "-o", os.DevNull, path).CombinedOutput()
			if err != nil {
				t.Errorf("%s for %s: %v\n%s", k.Name, target, err, out)
			}
		}
	}
	t.Logf("%d kernels", len(kernels))
}
