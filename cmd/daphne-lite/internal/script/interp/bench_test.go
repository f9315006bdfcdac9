package interp_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// Each of these is so little arithmetic that its time is that of the interpreter and the engine.
func BenchmarkSmallSteps(b *testing.B) {
	const setup = "B = rand(16, 16, -1.0, 1.0, 1, 1); Z = B * 1.0; y = B[, 0]; s = 0.0;"
	for _, c := range []struct{ name, step string }{
		{"fused", "Z = tanh((Z @ B) * 0.125 + B);"},
		{"slices", "k = 1 + i % 15; y[0:k, ] = y[0:k, ] * 0.5 + sum(reverse(B[0:k, 0]) * y[0:k, ]) * 0.01;"},
		{"cells", "s = s + as.scalar(B[i % 16, 3]); Z[i % 16, 1] = s;"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			e := open(b, kernels.Config{Device: "host", Strict: true})
			script := fmt.Sprintf("%s for (i in 1:%d) { %s } print(isNan(sum(Z) + sum(y) + s));", setup, b.N, c.step)
			if out := run(b, e, script); out != "0" {
				b.Fatal(out)
			}
		})
	}
}

// BenchmarkRepeatedLoops sets loops of small steps beside the same loops with every turn interpreted.
func BenchmarkRepeatedLoops(b *testing.B) {
	const turns = 3000
	const setup = `T = 3000; A = rand(32, 32, 0.0, 1.0, 1.0, 1); A = A / sum(A, 0); X = rand(4096, 32, 0.0, 1.0, 1.0, 2);
		b = t(X[0, ]); y = X @ b; x = b * 0.0; m = x; v = x; change = 1.0; k = 0;`
	for _, loop := range []struct{ name, head, body string }{
		{"converging", "while (change > 0.0 && k < T)", "z = 0.9999 * (A @ x) + b; change = sum((z - x) ^ 2); x = z; k = k + 1;"},
		{"adam", "for (i in 1:T)", `g = A @ x - b; m = 0.9 * m + 0.1 * g; v = 0.99 * v + 0.01 * g * g;
			x = x - 0.01 * m / (1.0 - 0.9 ^ i) / (sqrt(v / (1.0 - 0.99 ^ i)) + 1e-8);`},
		{"minibatch", "for (i in 1:T)", "j = i % 256 * 16; B = X[j:j + 16, ]; x = x - 0.001 * t(B) @ (B @ x - y[j:j + 16, ]);"},
	} {
		for _, device := range slices.DeleteFunc(testenv.Devices(), func(device string) bool { return device == "fake" }) {
			b.Run(loop.name+"/"+device, func(b *testing.B) {
				e := open(b, kernels.Config{Device: device, Strict: true})
				timed := func(first string) time.Duration {
					began := time.Now()
					if got := run(b, e, setup+loop.head+"{"+first+loop.body+"} print(sum(x) > 0.0);"); got != "1" {
						b.Fatal(got)
					}
					return time.Since(began)
				}
				timed("") // which compiles
				timed(neverRepeated)
				var repeated, interpreted time.Duration
				for b.Loop() {
					repeated += timed("")
					interpreted += timed(neverRepeated)
				}
				b.ReportMetric(float64(repeated.Microseconds())/float64(turns*b.N), "µs/turn")
				b.ReportMetric(float64(interpreted)/float64(repeated), "x-interpreted")
			})
		}
	}
}
