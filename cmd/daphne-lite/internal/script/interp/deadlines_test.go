package interp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// Each statement of the first list fails, and is or has a deadline, so whatever follows is too late.
func TestTheFirstOfTwoErrorsIsReported(t *testing.T) {
	const setup = "x = seq(1.0, %d.0, 1.0); k = as.si64(x); n = nrow(x); F = fill(1.0, n, 6); s = 1.0; print(sum(x + k) > 0);"
	first := []string{
		"F[, 0] = sqrt(n - 1.0 - x);", "F[, 0] = ln(x - mean(x));", "F[, 0] = as.f64(k / (k - n));", "F[, 0] = x[k, ];",
		"F[, 0] = asin(cumSum(x)); F[, 0] = x;", "F[k, 0] = x;", "s = sqrt(as.scalar((0.0 - x)[3, 0]));",
		"s = as.scalar(ln(n - 1.0 - x)[0, 0]);", "F = cbind(cbind(sqrt(1.0 - x), x), F[, 0:4]);",
		"L = cholesky(fill(-1.0, 2, 2));", "for (j in 0:3) F[, j] = sqrt(x - j);", "for (j in 1:9) x = x - 0.3 + 0.0 * ln(x);",
	}
	harmless := []string{"", "F[, 1] = sqrt(abs(x) + 1.0);", "F[, 2] = F[, 1] + s;", "s = s + as.scalar(F[1, 1]);", "x = x * 1.0;"}
	second := []string{
		"F[, 3] = ln(0.0 - x * x - 1.0);", "F[, 3] = as.f64(k % (k - 1));", "F[, 3] = x[k + n, ];", "F[, 9] = x;", "F[, 3] = t(x);",
		"s = 1 / 0;", "s = as.scalar(k[0, 0]) / 0;", "x = x @ x;", "x = cbind(cbind(x, x), t(x));", `stop("no");`, "F = acos(F + 2.0);",
		"E = eigenvalues(reshape(seq(1.0, 4.0, 1.0), 2, 2));",
	}
	onEach(t, testenv.Devices(), kernels.Config{Strict: true}, func(t *testing.T, e *kernels.Engine) {
		count, heights := 600, []int{20, 20, 20, 5000}
		if len(e.Contexts()) > 1 { // each script has kernels to compile
			count, heights = 12, heights[:1]
		}
		random := rand.New(rand.NewPCG(2, 15))
		for i := range count {
			script := strings.Join([]string{
				fmt.Sprintf(setup, heights[random.IntN(len(heights))]), first[i%len(first)],
				harmless[random.IntN(len(harmless))], second[random.IntN(len(second))], "print(sum(F) + sum(x) + s);",
			}, "\n")
			if got := run(t, e, script); !strings.HasPrefix(got, "1\nstatus 3: 2:") {
				t.Fatalf("%s\ngot %s, want an error in line 2", script, got)
			}
		}
	})
}

// Each turn of the loops takes one cell off the front of Y, and puts its function at the back.
func TestAFunctionOfOneCellRoundsAlikeInEveryTurn(t *testing.T) {
	const script = `X = seq(1.0, 60.0, 1.0) / 61.0; Y = X * 1.0; Z = X * 1.0;
		for (i in 0:59) { x = %[1]s; Y = rbind(Y[1:60, ], as.matrix(%[2]s)); }
		%[3]s
		print(sum(Y != Z)); print(sum(Y));`
	e := open(t, kernels.Config{Device: "host", Strict: true})
	for formula, f := range map[string]func(float64) float64{
		"exp(x)": math.Exp, "ln(x)": math.Log, "tan(x)": math.Tan, "atan(x)": math.Atan, "tanh(x)": math.Tanh,
		"x ^ 3.0": func(x float64) float64 { return x * x * x }, "atan2(x, 0.5)": func(x float64) float64 { return math.Atan2(x, 0.5) },
	} {
		sum := 0.0
		for i := range 60 {
			sum += f(float64(i+1) / 61)
		}
		ofNumbers := "for (i in 0:59) { x = (i + 1) / 61.0; Z[i, 0] = " + formula + "; }"
		for operand, reference := range map[string]string{
			"as.scalar(Y[0, 0])": ofNumbers, "as.scalar(Y[0, 0] * 1.0)": ofNumbers, "Y[0, 0]": "x = X; Z = " + formula + ";",
		} {
			if got, want := run(t, e, fmt.Sprintf(script, operand, formula, reference)), fmt.Sprintf("0\n%.6g", sum); got != want {
				t.Errorf("%s of %s: got %q, want %q", formula, operand, got, want)
			}
		}
	}
}
