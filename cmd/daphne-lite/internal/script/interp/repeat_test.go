package interp_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

var loopCount = flag.Int("loops", 300, "random loops that are run with and without repeating")

// randomBody returns statements that mix three 4x4 matrices and two numbers, all whole and small.
// In their forms, M stands for any matrix, V for any number, J for one that the interpreter
// knows, and N for a digit below 4. Some forms are given.
func randomBody(random *rand.Rand, forms []string) string {
	forms = slices.Concat(forms, []string{
		"M = (M + M * V) % 97;", "M = (M @ M + 1) % 89;", "M = t(M);", "M = M;", "T = M; M = M; M = T;",
		"M = fill(N, 4, 4);", "M = (reverse(M) + sum(M, 1)) % 83;", "M = cumSum(M) % 79;",
		"M[N, ] = M[N, ];", "M[, N] = (M[, N] + sum(M, 0)) % 73;", "M[1:4, ] = M[0:3, ] + 1;",
		"M[N, N] = V;", "M[N, N] = M[N, N] + 1;", "M[N, N] = N;",
		"V = (V + sum(M)) % 71;", "V = as.scalar(M[N, N]);", "V = (V * V + 1) % 67;", "V = N;",
		"M = cbind(M[, 1:4], M[, 0] + 1);", "M = rbind(M[0:2, ], M[2:4, ]);", "M = poke(M);",
		"for (k in 1:3) M[0:k, ] = (M[0:k, ] + sum(M[k, ])) % 61;",
		"for (k in 1:10) M = (M + M) % 59;", "if (V > 30) M = M + 1;",
		"T = fill(0, 4, 4); T[N, ] = M[N, ]; if (sum(T) > 9) M = T;", "T = fill(1, 4, 4); T[, N] = M[, N]; M = (M + sum(T)) % 53;",
	})
	var body strings.Builder
	for range 1 + random.IntN(5) {
		for _, letter := range forms[random.IntN(len(forms))] {
			choices := map[rune]string{'M': "ABC", 'J': "ij", 'V': "xy", 'N': "0123"}[letter]
			if choices != "" {
				letter = rune(choices[random.IntN(len(choices))])
			}
			body.WriteRune(letter)
		}
	}
	return body.String()
}

// neverRepeated begins a turn that has an effect, so its loop shows what the others must give.
const neverRepeated = `print("", false);`

// compareRandomLoops runs loops, for which head gives the text before and after the body.
func compareRandomLoops(t *testing.T, forms []string, head func(*rand.Rand) (before, after string)) {
	const script = `def poke(m: matrix<si64>) -> matrix<si64> { m[1, 2] = sum(m) %% 53; return m; }
		def twice(n: si64) -> si64 { return n * 2; }
		A = reshape(seq(1, 16, 1), 4, 4); B = A; C = fill(2, 4, 4); kept = A; x = 1; y = sum(A); j = 3; H = fill(0, 120, 4);
		%s {
			%s
			%s
		} %s
		print(cbind(cbind(A, B), cbind(C, kept))); print(x); print(y); print(j); print(t(H));`
	onEach(t, testenv.Devices(), kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		host := open(t, kernels.Config{Strict: true})
		count := *loopCount
		if len(e.Contexts()) > 1 { // each loop has kernels to compile
			count /= 20
		}
		random := rand.New(rand.NewPCG(1, uint64(count)))
		failed := 0
		for range count {
			before, after := head(random)
			body := randomBody(random, forms)
			want := run(t, host, fmt.Sprintf(script, before, neverRepeated, body, after))
			if got := run(t, e, fmt.Sprintf(script, before, "", body, after)); got != want {
				t.Fatalf("%s { %s } %s: got\n%s\nwant\n%s", before, body, after, got, want)
			}
			if strings.Contains(want, "status") {
				failed++
			}
		}
		if failed > count/2 || forms == nil && failed > 0 {
			t.Errorf("%d of %d scripts have failed", failed, count)
		}
	})
}

func TestRepeatedTurnsGiveWhatOrdinaryOnesDo(t *testing.T) {
	compareRandomLoops(t, nil, func(random *rand.Rand) (string, string) {
		return fmt.Sprintf("for (i in 1:%d)", 4+random.IntN(14)), ""
	})
}

// Some of these loops fail in a late turn, and must then give the same message.
func TestRepeatedTurnsWithChangingNumbersGiveWhatOrdinaryOnesDo(t *testing.T) {
	forms := []string{
		"j = (j * 5 + N) % 13;", "j = j + 1;", "j = twice(i) % 7;", "j = as.si64(sqrt(as.f64(i)) * 1.5);", "V = J;", "V = (V + J) % 43;",
		"M = (M + J) % 97;", "M = (M * (J % 5) + V) % 89;", "M = (M + as.matrix(J)) % 47;", "M[N, N] = J;", "M = (M % 3) ^ (J % 3);",
		"M = (M + fill(J, 4, 4)) % 41;", "if (i % 70 == 5) M = M + 1;", "if (i > 85) M = (M + M) % 31;", "M = (M + (i < 100 ? 1 : 2)) % 37;",
		"M[J % 4, ] = (M[N, ] + 1) % 29;", "M[N, ] = (M[J % 4, ] + 1) % 29;", "M[, J % 4] = M[, (J + 1) % 4];", "M[J % 4, i % 3] = V;",
		"V = as.scalar(M[J % 4, -1 - i % 4]);", "M[0:2, ] = M[J % 3:J % 3 + 2, ] + 1;", "V = sum(M[0:J % 4 + 1, ]);",
		"V = sum(M[J % 4, 0:sum(M) % 3 + 1]);", "M[J % 4, 0:aggMax(M) * 0 + 2] = M[N, 2:4];", "M[J % 4, sum(M) % 4] = i;",
		"H[i, ] = M[N, ];", "H[i, N] = sum(M);", "M[N, ] = (M[N, ] + H[i - 1, ]) % 19;", "for (k in 0:1) M[k, J % 4] = M[J % 4, k] + k;",
		"M = (M + 100 / (115 - i)) % 17;", "M = M / (fill(118, 4, 4) - i) + 3;", "M = (M + as.si64(sqrt(117.0 - i))) % 11;",
	}
	compareRandomLoops(t, forms, func(random *rand.Rand) (string, string) {
		last := 90 + random.IntN(36)
		const count = "i = i + 1; }"
		switch random.IntN(6) {
		case 0:
			return fmt.Sprintf("i = 0; while (i < %d) {", last), count
		case 1:
			return "i = 0; G = fill(0, 2, 2); do {", fmt.Sprintf("G = G + 1; %s while (sum(G) < 4 * %d);", count, last)
		case 2:
			return fmt.Sprintf("i = 0; g = 0; G = fill(1, 2, 1); while (g < %d && i < 110) {", last), "G = G + 1; g = aggMax(G); " + count
		case 3:
			return fmt.Sprintf("for (i in %d:0:-1)", last-5), ""
		default:
			return fmt.Sprintf("for (i in 0:%d)", last), ""
		}
	})
}

// A bound that has to be computed ends the recording in the middle of the call.
func TestAMovingSliceMayHaveABoundThatIsComputed(t *testing.T) {
	const script = `X = reshape(seq(1, 16, 1), 4, 4) * 1; x = fill(0, 1, 2);
		for (i in 0:99) x = x + X[i % 4, 0:aggMin(x) * 0 + 2];
		print(sum(x));`
	onEach(t, testenv.Devices(), kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		if got, want := run(t, e, script), fmt.Sprint(25*(3+11+19+27)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestLoopsWithTestsAndCountersAreRepeated(t *testing.T) {
	const turns = 320
	const setup = "x = seq(1, 8, 1) * 0; X = reshape(seq(1, 64, 1), 8, 8) * 1; H = fill(0, 8, 8); k = 0; T = 320; print(sum(X) + sum(x));"
	const step = "x = reverse(x) + 1; x = x + (sum(x) < 0);"
	loops := []struct {
		text  string
		sum   int
		moves bool // which only a GPU repeats
	}{
		{"while (sum(x) < 8 * T) { STEP }", 8 * turns, false},
		{"do { STEP k = k + 1; } while (aggMin(x) >= 0 && k < T);", 8 * turns, false},
		{"while (k < T) { STEP k = k + 1; }", 8 * turns, false},
		{"for (i in 1:T) { STEP x = x + i; }", 8 * (turns + turns*(turns+1)/2), false},
		{"for (i in 1:T) { STEP k = k + 2; x = x + k; }", 8 * (turns + turns*(turns+1)), false},
		{"for (i in 1:T) { STEP if (i % 160 == 0) x = x + 1; }", 8 * (turns + 2), false},
		{"for (i in 1:T) { STEP x = x + X[, i % 8]; }", 8*turns + turns/8*64*65/2, true},
		{"for (i in 1:T) { STEP H[i % 8, ] = t(x); } x = H;", 8 * (8*turns - 28), true},
	}
	onEach(t, testenv.Devices(), kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		for _, loop := range loops {
			got, flushes := runCounting(t.Context(), t, e, setup+strings.Replace(loop.text, "STEP", step, 1)+"print(sum(x));")
			if want := fmt.Sprintln(64*65/2) + fmt.Sprint(loop.sum); got != want {
				t.Errorf("%s: got %q, want %q", loop.text, got, want)
			}
			if onGPU := len(e.Contexts()) > 1; (onGPU || !loop.moves) && flushes > turns/4 {
				t.Errorf("%s: the interpreter has done %d evaluations itself", loop.text, flushes)
			}
		}
	})
}

// substitution is a loop of short slices and single cells, as scientific programs have.
const substitution = `L = reshape(seq(1, 36, 1), 6, 6) * 1; x = L[, 0] * 1; s = 0;
	for (i in 1:%d) {
		%s
		for (k in 1:5) {
			s = (s + as.scalar(x[k, 0]) + sum(reverse(x[0:k, ]) * t(L[k, 0:k]))) %% 1009;
			x[k, 0] = s;
		}
	}
	print(s);`

func substituted(turns int) string {
	x, s := []int{1, 7, 13, 19, 25, 31}, 0
	for range turns {
		for k := 1; k <= 5; k++ {
			s += x[k]
			for j := range k {
				s += x[k-1-j] * (6*k + j + 1)
			}
			s %= 1009
			x[k] = s
		}
	}
	return fmt.Sprint(s)
}

func TestTheTinyStepsOfALongLoopShareLaunches(t *testing.T) {
	const turns = 1000
	onEach(t, testenv.Devices(), kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		if got, want := run(t, e, fmt.Sprintf(substitution, turns, "")), substituted(turns); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if launches := costSoFar(e).kernels; len(e.Contexts()) > 1 && launches > turns/2 {
			t.Errorf("%d turns of five statements took %d launches", turns, launches)
		}
	})
}

func TestNumbersStayOnAGPUUntilTheyAreNeeded(t *testing.T) {
	const turns = 20
	for name, script := range map[string]string{
		"a loop that is repeated": fmt.Sprintf(substitution, turns, ""),
		"a loop that is not":      fmt.Sprintf(substitution, turns, "unused = fill(0, i, 0);"),
	} {
		gpu := alloctest.NewFake("gpu", 1<<30)
		if got, want := run(t, open(t, kernels.Config{Strict: true, Descriptors: []alloc.IAllocationDescriptor{gpu}}), script), substituted(turns); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		// Printing fetches the number and any fault, and the script's end waits.
		if waits := gpu.Waits(); waits > 4 {
			t.Errorf("%s waits %d times for the device", name, waits)
		}
	}
}

func TestALoopOverCellsOfAGPUTakesFewLaunches(t *testing.T) {
	const setup = "M = fill(1, 100, 100) + seq(0, 99, 1); s = 0;"
	for _, c := range []struct {
		loop, want string
		most       int
	}{
		{"for (k in 0:95) s = s + as.scalar(M[k, k]);", fmt.Sprint(96 * 97 / 2), 20},
		// The host takes these over.
		{"s = sum(M); for (i in 1:100000) s = s / 2 + 1;", "2", 40},
		{"m = sum(M) / 1000; for (i in 1:2000) if (i > m) s = s + 1;", fmt.Sprint(2000 - 505), 40},
		{"m = sum(M); Y = fill(0, 2000, 1); for (i in 0:1999) Y[i, 0] = m % (i + 1) * 0 + i; s = sum(Y);", fmt.Sprint(1999 * 1000), 60},
		{"for (r in 0:1) for (k in 0:99) if (as.scalar(M[r, k]) > 1) s = s + 1;", "100", 20},
		{"for (r in 0:99) for (k in 0:99) s = s + as.scalar(M[r, k]);", fmt.Sprint(100 * 5050), 100},
		{"for (r in 1:99) for (k in 0:99) M[r, k] = M[r - 1, k] + 2; s = sum(M);", fmt.Sprint(100 * 100 * 100), 400},
	} {
		e := open(t, kernels.Config{Device: "fake", Strict: true})
		if got := run(t, e, setup+c.loop+"print(s);"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.loop, got, c.want)
		}
		if launches := costSoFar(e).kernels; launches > c.most {
			t.Errorf("%s took %d launches", c.loop, launches)
		}
	}
}

func TestALoopOverNumbersIsNotRepeatedAsEvaluations(t *testing.T) {
	e := open(t, kernels.Config{Device: "host", Strict: true})
	got := run(t, e, "X = seq(1, 60, 1); s = 0; first = true; for (i in 1:1000) { if (first) { s = sum(X); first = false; } s = s + 1; } print(s);")
	if launches := costSoFar(e).kernels; got != "2830" || launches > 20 {
		t.Errorf("got %s in %d launches", got, launches)
	}
}

func TestARepeatedLoopCanBeInterrupted(t *testing.T) {
	devices := slices.DeleteFunc(testenv.Devices(), func(device string) bool { return device == "fake" || device == "vulkan" }) // which may be slow
	onEach(t, devices, kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		for _, loop := range []string{
			"for (i in 1:9223372036854775807) x = x * 0.5;", "for (i in 1:9223372036854775807) x = x * 0.5 + i;", "while (sum(x) > 0.0) x = x + 1.0;",
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			got := runUntil(ctx, t, e, "x = [1.0, 2.0]; "+loop+" print(x);")
			cancel()
			if !strings.Contains(got, context.DeadlineExceeded.Error()) {
				t.Errorf("%s: got %q", loop, got)
			}
		}
	})
}

// The matrix is too large for a recording, but for being written where it was.
func TestATurnOfCellsAndOneLargeUpdateIsRepeatedInPlace(t *testing.T) {
	const script = `M = fill(1, 1500, 1500) + seq(0, 1499, 1); print(sum(M) > 0);
		for (i in 1:%d) { s = 0; for (k in 0:79) s = s + as.scalar(M[k, k]) %% 7; M = M + s; }
		print(as.scalar(M[0, 0]));`
	want := func(turns int) string {
		corner := 1
		for range turns {
			s := 0
			for k := range 80 {
				s += (corner + k) % 7
			}
			corner += s
		}
		return fmt.Sprint("1\n", corner)
	}
	devices := slices.DeleteFunc(testenv.Devices(), func(device string) bool { return device == "fake" }) // which would take a minute
	onEach(t, devices, kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		if got := run(t, e, fmt.Sprintf(script, 6)); got != want(6) {
			t.Errorf("got %q, want %q", got, want(6))
		}
		for _, d := range e.Report().Devices {
			if d.PeakBytes > 1500*1500*8*3/2 {
				t.Errorf("%s held %d bytes", d.Name, d.PeakBytes)
			}
		}
	})
}
