package interp_test

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/interp"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// numbered repeats a text n times, with its number in place of each #.
func numbered(text string, n int) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(i)))
	}
	return all.String()
}

// amongMatrices returns a function that repeats a statement n times while n matrices are live.
func amongMatrices(statement string, n int) string {
	return "def f(c: si64) { s = 0.0;" + numbered("X# = [1.0];", n) + numbered(statement, n) + numbered("s = s + sum(X#);", n) + "}"
}

// bytesToCompile returns how much memory checking and compiling a script allocates.
func bytesToCompile(t *testing.T, e *kernels.Engine, text string) float64 {
	t.Helper()
	script, err := syntax.Parse(&syntax.Source{Name: "long", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	in := interp.New(e, interp.Options{})
	defer in.Close()
	return bytesAllocated(func() {
		if _, err := in.Compile(script); err != nil {
			t.Fatal(err)
		}
	})
}

func bytesAllocated(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestReadingAListByRemoveGrowsWithTheList(t *testing.T) {
	const script = `l = createList([0]); for (i in 1:%[1]d) l = append(l, [i]);
		s = 0; for (i in 1:%[1]d) { rest, item = remove(l, i); s = s + as.scalar(item); } print(s);`
	e := open(t, kernels.Config{Device: "host", Strict: true})
	bytesFor := func(n int) float64 {
		return bytesAllocated(func() {
			if got, want := run(t, e, fmt.Sprintf(script, n)), strconv.Itoa(n*(n+1)/2); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
	if short, long := bytesFor(200), bytesFor(2000); long > 15*short {
		t.Errorf("ten times the items take %.0f times the bytes", long/short)
	}
}

// The last two sums both extend s, and neither may see what the other has added.
func TestAppendingToStringsGrowsWithThem(t *testing.T) {
	const script = `s = ""; u = ""; for (i in 1:%d) { s = s + i + ","; u = u + "."; } a = s + "a"; b = s + "b"; print(a + b + s + u);`
	e := open(t, kernels.Config{Device: "host", Strict: true})
	bytesFor := func(n int) float64 {
		s := strings.TrimPrefix(numbered("#,", n+1), "0,")
		return bytesAllocated(func() {
			if got, want := run(t, e, fmt.Sprintf(script, n)), s+"a"+s+"b"+s+strings.Repeat(".", n); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
	if short, long := bytesFor(1000), bytesFor(10000); long > 15*short {
		t.Errorf("ten times the turns take %.0f times the bytes", long/short)
	}
}

func TestCompilingGrowsWithTheScript(t *testing.T) {
	scripts := map[string]func(n int) string{
		"functions": func(n int) string { return numbered("def g#(X) { return X + 1; } X# = g#([1]);", n) },
	}
	for _, statement := range []string{
		"if (c == #) X# = X# + 1.0; else s = s + 1.0;",
		"if (c == #) { print(X#); return; }",
		"for (i in 1:2) X# = X# * 2.0;",
		"k# = 0; while (k# < 1) k# = k# + sum(X#);",
		"do { Y = X#; X# = Y + Y; } while (c);",
		"{ Y = X#; s = s + sum(Y); }",
	} {
		scripts[statement] = func(n int) string { return amongMatrices(statement, n) }
	}
	for _, branch := range []string{"s = sum(X#);", "X# = X# + X0; s = sum(X#);", "print(X#); return;"} {
		scripts["else if: "+branch] = func(n int) string {
			return "def f(c: si64) { s = 0.0;" + numbered("X# = [1.0];", n) + numbered("if (c == #) {"+branch+"} else ", n) + "return; print(s); }"
		}
	}
	e := open(t, kernels.Config{Device: "host", Strict: true})
	for name, script := range scripts {
		small, large := bytesToCompile(t, e, script(200)), bytesToCompile(t, e, script(800))
		if large > 6*small {
			t.Errorf("%s: four times the script takes %.1f times the memory", name, large/small)
		}
	}
}

// Each level widens a variable of its own, so each must be checked again. Checking
// all that is within it anew each time would take 2^60 passes.
func TestNestedLoopsWidenWithoutDoubling(t *testing.T) {
	const depth = 60
	e := open(t, kernels.Config{Device: "host", Strict: true})
	script := numbered("x# = 0; for (i# in 1:1) { x# = x# + 0.5;", depth) + strings.Repeat("}", depth) + "print(x0);"
	if got := run(t, e, script); got != "0.5" {
		t.Errorf("got %q, want 0.5", got)
	}
}

// Whichever branch runs, only its own matrix and the one that is printed last are still held when it
// makes two more. That takes no more than the four at the start.
func TestABranchFreesWhatOnlyOthersNeed(t *testing.T) {
	const cells = 1 << 20
	script := "def f(c: si64) {" + numbered("X# = seq(1, "+strconv.Itoa(cells)+", 1) + #;", 4) + "print(sum(X0 + X1 + X2 + X3) > 0);" +
		numbered("if (c == #) { A = X# + 1; B = X# + 2; print(sum(B - A)); print(aggMin(A + B - X#)); } else ", 3) + "return; print(aggMin(X3)); }"
	for c := range 3 {
		e := open(t, kernels.Config{Device: "host", Strict: true})
		got := run(t, e, script+"f("+strconv.Itoa(c)+");")
		if want := fmt.Sprintf("1\n%d\n%d\n4", cells, c+4); got != want {
			t.Errorf("branch %d: got %q, want %q", c, got, want)
		}
		if held := float64(e.Report().Devices[0].PeakBytes) / (8 * cells); held > 4.5 {
			t.Errorf("branch %d held %.1f matrices", c, held)
		}
	}
}
