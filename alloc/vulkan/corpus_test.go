//go:build linux

package vulkan

import (
	"bytes"
	"flag"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan/internal/vk"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/corpus"
	"github.com/daphne-lite/daphne-lite/internal/kir/translate"
)

var (
	corpusFolder = flag.String("corpus", "", "the folder of kernels that tests have left, by DAPHNE_TEST_CORPUS")
	adapterName  = flag.String("adapter", "", "a part of the name of the device that is to compile them")
)

func readCorpus(t *testing.T) []*kir.Kernel {
	if *corpusFolder == "" {
		t.Skip("no -corpus")
	}
	kernels, err := corpus.Read(*corpusFolder, string(alloc.SPIRV))
	if err != nil {
		t.Fatal(err)
	}
	return kernels
}

func codeFor(t *testing.T, driver alloc.Driver, k *kir.Kernel) []byte {
	program, err := translate.To(string(alloc.SPIRV), string(driver), k)
	if err != nil {
		t.Fatal(err)
	}
	return program.Code
}

// processorTime returns how long the process has computed, which other processes do not prolong.
func processorTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Mesa's drivers can compile for a GPU that is not there: AMD's with RADV_FORCE_FAMILY, and
// Intel's with testdata/i915.c. They cannot make a queue then, so this test opens no descriptor.
func TestADriverCompilesEveryKindOfKernelSoon(t *testing.T) {
	const limit = 10 * time.Second
	kernels := readCorpus(t)
	instance, err := vk.NewInstance(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer instance.Close()
	adapters := instance.Adapters()
	i := slices.IndexFunc(adapters, func(a *vk.Adapter) bool { return strings.Contains(a.Name, *adapterName) })
	if i < 0 {
		t.Fatalf("no device has %q in its name", *adapterName)
	}
	adapter := adapters[i]
	device, err := instance.Open(adapter)
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	unsuited := func(k *kir.Kernel) bool {
		return usesFloat64(k) && !adapter.Float64 || shufflesBeyond(k, adapter.Subgroup)
	}
	kernels = corpus.OneOfEachKind(slices.DeleteFunc(kernels, unsuited))
	var slowest time.Duration
	for _, k := range kernels {
		code := codeFor(t, adapter.Driver, k)
		start := processorTime(t)
		pipeline, err := device.NewPipeline(code, k.Name, k.Threads)
		if err != nil {
			t.Fatal(err)
		}
		took := processorTime(t) - start
		device.FreePipeline(pipeline)
		if took > limit {
			t.Errorf("%s, of %d instructions, took %v", k.Name, len(k.Instrs), took)
		}
		slowest = max(slowest, took)
	}
	t.Logf("%s compiled %d kernels, the slowest in %v", adapter.Name, len(kernels), slowest)
}

func usesFloat64(k *kir.Kernel) bool {
	return slices.ContainsFunc(k.Instrs, func(in kir.Instr) bool { return in.Type == kir.F64 })
}

func shufflesBeyond(k *kir.Kernel, subgroup int) bool {
	return slices.ContainsFunc(k.Instrs, func(in kir.Instr) bool { return in.Op == kir.OpShuffle && in.Imm >= uint64(subgroup) })
}

// The validation layers see these forms only where their drivers are.
func TestTheFormsForNVIDIAAndMetalAreValid(t *testing.T) {
	for _, k := range corpus.OneOfEachKind(readCorpus(t)) {
		for _, driver := range []alloc.Driver{alloc.NVIDIA, alloc.Metal} {
			throughTool(t, driver, k, "spirv-val", "--target-env", "vulkan1.2")
		}
	}
}

// throughTool returns what a command prints for the code that a driver gets.
func throughTool(t *testing.T, driver alloc.Driver, k *kir.Kernel, tool string, flags ...string) []byte {
	command := exec.Command(tool, append(flags, "-")...)
	command.Stdin = bytes.NewReader(codeFor(t, driver, k))
	text, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %.500s", k.Name, err, text)
	}
	return text
}

// These faults would not show on a software driver, which keeps the values of idle lanes.
func TestMetalGetsNoSlowCallsAndNoConditionalShuffles(t *testing.T) {
	fault := regexp.MustCompile(`optnone|(\?|&&|\|\|).*[sS]huffle`)
	// Metal has no float64, and Debian 12's SPIRV-Cross cannot translate atomic updates at addresses to it.
	inMetal := slices.DeleteFunc(readCorpus(t), func(k *kir.Kernel) bool { return usesFloat64(k) || k.Has(kir.OpAtomic) })
	for _, k := range inMetal {
		text := throughTool(t, alloc.Metal, k, "spirv-cross", "--msl", "--msl-version", "30000")
		if found := fault.Find(text); found != nil {
			t.Errorf("%s has %.200s", k.Name, found)
		}
	}
	t.Logf("%d kernels", len(inMetal))
}
