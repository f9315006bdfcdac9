package interp_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/interp"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A golden case is a script and what it prints. In testdata, each starts with a
// line "== title", and a line "--" stands between the two. An error is printed as
// "status N: line:column: message", of which the case need give only the start.
type golden struct{ name, script, want string }

func goldens(t testing.TB) (cases []golden) {
	paths, _ := filepath.Glob("testdata/*.golden")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range strings.Split("\n"+string(text), "\n== ")[1:] {
			title, body, _ := strings.Cut(section, "\n")
			script, want, ok := strings.Cut(body, "\n--\n")
			if !ok {
				t.Fatalf("%s: %s has no line --", path, title)
			}
			cases = append(cases, golden{filepath.Base(path) + "/" + title, script, strings.TrimRight(want, "\n")})
		}
	}
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	return cases
}

// run returns what a script prints, and then its error.
func run(t testing.TB, e *kernels.Engine, text string) string {
	return runUntil(t.Context(), t, e, text)
}

func runUntil(ctx context.Context, t testing.TB, e *kernels.Engine, text string) string {
	output, _ := runCounting(ctx, t, e, text)
	return output
}

// runCounting also returns how many times the interpreter has evaluated what was pending.
func runCounting(ctx context.Context, t testing.TB, e *kernels.Engine, text string) (output string, flushes int) {
	var out strings.Builder
	in := interp.New(e, interp.Options{Stdout: &out, Stderr: &out})
	defer in.Close()
	script, err := syntax.Parse(&syntax.Source{Name: "testdata/case", Text: text})
	var program interp.Program
	if err == nil {
		program, err = in.Compile(script)
	}
	if err == nil {
		err = in.Run(ctx, program)
	}
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		fmt.Fprintf(&out, "status %d: %s", fault.Stage, strings.TrimPrefix(fault.Error(), "testdata/case:"))
	} else if err != nil {
		t.Fatalf("an error without a position: %v", err)
	}
	return strings.TrimRight(out.String(), "\n"), in.Flushes()
}

func TestGolden(t *testing.T) {
	for _, unfused := range []bool{false, true} {
		t.Run(fmt.Sprint("unfused=", unfused), func(t *testing.T) {
			t.Parallel()
			devices := testenv.Devices()
			if unfused { // a software driver takes most of a minute to compile a kernel for every operation
				devices = slices.DeleteFunc(devices, func(device string) bool { return device == "vulkan" })
			}
			onEach(t, devices, kernels.Config{Strict: true, Unfused: unfused}, checkGoldens)
		})
	}
}

// An engine that explains its plans also leases the operands of the small ones.
func TestEveryGoldenScriptCanBeExplained(t *testing.T) {
	var steps atomic.Int64
	count := func(_ kernels.Site, _, text string) {
		if strings.Contains(text, " = ") {
			steps.Add(1)
		}
	}
	checkGoldens(t, open(t, kernels.Config{Device: "host", Strict: true, Explain: count}))
	if steps.Load() == 0 {
		t.Error("no step was explained")
	}
}

func checkGoldens(t *testing.T, e *kernels.Engine) {
	for _, c := range goldens(t) {
		got := run(t, e, c.script)
		failing := strings.Contains(c.want, "status ")
		if got != c.want && (!failing || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

// Each step must need no memory as large as a tenth of X, beyond its live variables.
func TestLoopsStoreNothingThatDies(t *testing.T) {
	const rows, cols = 100_000, 32
	for _, step := range []string{
		"Z = 0.5 * Z + sqrt(abs(X));",
		"E = exp(Z - aggMax(Z, 0)); Z = X + E / sum(E, 0);",
		"Z = tanh(Z @ W + X);",
		"H = relu(X @ W); W = W - t(H) @ (H - Z) * 1e-9;",
		"D = Z - mean(Z, 1); W = W + t(D) @ D * 1e-9;",
		"Z[0:10, ] = X[5:15, ];",
		"Z = shift(Z);",
		"Z = min(Z, Z[, i] + Z[i, ]);",
	} {
		e := open(t, kernels.Config{Device: "host", Strict: true})
		setup := fmt.Sprintf("def shift(M) { return M + 1.0; } X = rand(%d, %d, -1.0, 1.0, 1, 1); Z = X * 2.0; W = X[0:32, ] * 0.1;", rows, cols)
		out := run(t, e, setup+"for (i in 1:3) { "+step+" } print(isNan(sum(X + Z) + sum(W)));")
		peak := e.Report().Devices[0].PeakBytes
		if out != "0" || peak > 21*rows*cols*8/10+2<<20 {
			t.Errorf("%s: %s, with a peak of %.2f times X", step, out, float64(peak)/(rows*cols*8))
		}
	}
}

func TestLimitsGiveErrors(t *testing.T) {
	e := open(t, kernels.Config{Device: "host", Strict: true})
	const deep = 200_000
	for _, c := range []struct{ script, want string }{
		{"x = " + strings.Repeat("(", deep) + "1" + strings.Repeat(")", deep) + ";", "nest"},
		{strings.Repeat("{", deep) + strings.Repeat("}", deep), "nest"},
		{"x = " + strings.Repeat("-", deep) + "1;", "nest"},
		{"x = 1" + strings.Repeat(" + 1", deep) + "; print(x);", "nest"},
		{"def f(n: si64) -> si64 { return f(n + 1); } f(0);", "recursion"},
		{"X = rand(10000000, 10000000, 0.0, 1.0, 1, 1);", "out of memory"},
		{"X = fill(1.0, 4294967296, 4294967296);", "out of range"},
		{"X = seq(1, 1000000000000000);", "too long"},
	} {
		if got := run(t, e, c.script); !strings.Contains(got, c.want) {
			t.Errorf("%.40s: got %.200q, want %q", c.script, got, c.want)
		}
	}
}

// Whatever the text, it runs or gives a positioned error, and leaves nothing behind.
func FuzzScript(f *testing.F) {
	for _, c := range goldens(f) {
		f.Add(c.script)
	}
	outside := regexp.MustCompile(`import|read|write`)
	f.Fuzz(func(t *testing.T, text string) {
		if outside.MatchString(text) {
			t.Skip("it would touch files")
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		runUntil(ctx, t, open(t, kernels.Config{Device: "host", Strict: true}), text)
	})
}
