package gpu

import (
	stdflag "flag"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/corpus"
)

// A description mirrors by hand what its kernel is written from. If it leaves something
// out, a step silently runs another step's kernel. So under test, each launch writes
// its kernel afresh and compares that with the cached one.

// underTest reports whether the program is one of this module's tests. Benchmarks, and
// the tests of modules that import this one, do not pay for the comparison.
func underTest() bool {
	if !testing.Testing() || benchmarking() {
		return false
	}
	build, ok := debug.ReadBuildInfo()
	return ok && strings.HasPrefix(reflect.TypeFor[Executor]().PkgPath(), build.Main.Path+"/")
}

func benchmarking() bool {
	pattern := stdflag.Lookup("test.bench")
	return pattern != nil && pattern.Value.String() != ""
}

// verify returns an error unless a cached kernel would do for a launch just what one
// that was written for it does.
func verify(cached, fresh *kernel, l *launch) error {
	if !slices.Equal(cached.code.Instrs, fresh.code.Instrs) {
		return fmt.Errorf("kernel %s: its description leaves out something that its code depends on", fresh.code.Name)
	}
	if !slices.Equal(cached.appendArgs(nil, l), fresh.appendArgs(nil, l)) {
		return fmt.Errorf("kernel %s: its description leaves out something that its arguments depend on", fresh.code.Name)
	}
	return nil
}

// collect adds a kernel of a test to the corpus, if DAPHNE_TEST_CORPUS names a folder for one.
func (e *Executor) collect(k *kir.Kernel) error {
	folder := os.Getenv("DAPHNE_TEST_CORPUS")
	if !e.verifying || folder == "" {
		return nil
	}
	return corpus.Keep(folder, string(e.limits.Dialect), k)
}
