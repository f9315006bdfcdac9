package interp_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// Every rank must print what one process does, whether all matrices are split or only the larger ones.
func TestGoldenOnRanks(t *testing.T) {
	for _, c := range []struct {
		device            string
		ranks, shardAbove int
	}{{"host", 1, 1}, {"host", 2, 1}, {"host", 3, 48}, {"host", 5, 1}, {"fake", 2, 1}, {"cuda", 3, 1}} {
		t.Run(fmt.Sprint(c.device, "/ranks=", c.ranks), func(t *testing.T) {
			t.Parallel()
			rankstest.Run(t, c.ranks, func(t *testing.T, g *ranks.Group) {
				checkGoldens(t, open(t, kernels.Config{Device: c.device, Strict: true, World: (*kernels.World)(g), ShardAbove: c.shardAbove}))
			})
		})
	}
}

func TestGoldenOverMPI(t *testing.T) {
	t.Parallel()
	rankstest.OverMPI(t, rankstest.Sizes{rankstest.OpenMPI: {1, 2}, rankstest.MPICH: {3, 5}}, func(t *testing.T, g *ranks.Group) {
		checkGoldens(t, open(t, kernels.Config{Device: "host", Strict: true, World: (*kernels.World)(g), ShardAbove: 16}))
	})
}

// onRanks runs a script, and returns what each rank printed and its report.
func onRanks(t *testing.T, n int, script string) (outputs []string, reports []kernels.Report) {
	testenv.Use(t, "host")
	var mu sync.Mutex
	rankstest.Run(t, n, func(t *testing.T, g *ranks.Group) {
		e := open(t, kernels.Config{Device: "host", Strict: true, World: (*kernels.World)(g)})
		out := run(t, e, script)
		mu.Lock()
		defer mu.Unlock()
		outputs, reports = append(outputs, out), append(reports, e.Report())
	})
	return outputs, reports
}

func TestRanksHaveTheSameClockAndFreshSeeds(t *testing.T) {
	outputs, _ := onRanks(t, 3, `print(now()); print(sum(rand(5, 5, 0.0, 1.0, 1, -1))); print(sum(rand(50000, 5, 0.0, 1.0, 1, -1)));`)
	if len(slices.Compact(outputs)) != 1 {
		t.Errorf("the ranks printed %q", outputs)
	}
}

func TestFramesGoThroughFilesInShards(t *testing.T) {
	const rows = 400_000 // so that a column is large
	for _, name := range []string{"f.csv", "f.csv.gz", "f.parquet"} {
		script := fmt.Sprintf(`n = seq(1, %d, 1); write({"n": n, "half": as.f64(n) / 2.0, "name": "x" + (n / 150000)}, %q);
			F = readFrame(%[2]q); print(sum(as.matrix(F[, "n"]) * n)); print(sum(as.matrix(F[, "half"])) * 4.0 == %[3]d.0); print(F[299998:300000, ]);`,
			rows, filepath.Join(t.TempDir(), name), rows*(rows+1))
		want := fmt.Sprint(rows*(rows+1)*(2*rows+1)/6, "\n1\nFrame(2x3, [n:int64_t, half:double, name:std::string])\n299999 150000 x1\n300000 150000 x2")
		if outputs, _ := onRanks(t, 3, script); !slices.Equal(slices.Compact(outputs), []string{want}) {
			t.Errorf("%s: got %q, want %q", name, outputs, want)
		}
	}
}

// A step may send a tenth more than its algorithm needs. One that needs nothing may only agree.
func TestRanksSendAndHoldOnlyWhatTheyMust(t *testing.T) {
	const n, rows, cols, side = 4, 65536, 64, 2048 // so that X and A are equally large
	const cell, matrix = 8, rows * cols * 8
	const toAllAndBack, agreements = 2 * (n - 1), 2 * 16 * n
	const leavers = matrix / n * (n - 1) // the bytes of a matrix that are not on the rank that wants them
	for _, c := range []struct {
		name, start, step string
		needs             int // bytes a step, over all the ranks
		matrices          int // that are alive at once
	}{
		{"k-means", "Z = X[0:16, ];", "D = (X @ t(Z)) * -2.0 + t(sum(Z * Z, 0)); P = D <= aggMin(D, 0); Z = (t(P) @ X) / t(sum(P, 1));", toAllAndBack * 16 * (cols + 1) * cell, 1},
		{"logistic regression", "y = X[, 0] > 0.0; Z = fill(0.0, 64, 1);", "Z = Z - t(X) @ (1.0 / (1.0 + exp(0.0 - X @ Z)) - y) * 1e-6;", toAllAndBack * cols * cell, 1},
		{"softmax", "Z = X * 1.0;", "E = exp(Z - aggMax(Z, 0)); Z = X + 8.0 * E / sum(E, 0);", 0, 2},
		{"stencil", "Z = A;", "Z[1:2047, 1:2047] = 0.25 * (Z[0:2046, 1:2047] + Z[2:2048, 1:2047] + Z[1:2047, 0:2046] + Z[1:2047, 2:2048]);", toAllAndBack * side * cell, 2},
		{"diagonal stencil", "Z = A;", "Z[1:2047, 1:2047] = Z[0:2046, 0:2046] + Z[0:2046, 1:2047] - Z[0:2046, 2:2048] - Z[2:2048, 1:2047];", toAllAndBack * side * cell, 2},
		{"scan", "Z = X;", "Z = cumSum(Z) * 1e-5;", n * (n - 1) * cols * cell, 2},
		{"transpose", "Z = A;", "Z = t(Z) + 1.0;", leavers, 2},
		{"shuffle", "Z = X;", "Z = Z[randPermutation(65536, i), ];", leavers + leavers/cols, 2},
		{"scatter", "Z = X * 1.0;", "Z = addToRows(Z, randPermutation(65536, i), X);", leavers + leavers/cols, 2},
		{"assignment", "Z = X * 1.0;", "Z[randPermutation(65536, i), ] = X;", leavers + leavers/cols, 2},
		{"least squares", "y = X[, 0] * X[, 1]; Z = X[0:64, 0];", "Z = Z + lstsq(X, y + i);", n * (n - 1) * cols * (cols + 1) * cell, 1},
		{"product", "Z = A[0:512, ] * 1.0; B = A[, 0:512] * 1e-3;", "Z[, 0:512] = Z @ B;", (n - 1) * matrix / 4, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			input := "X = randUniform(65536, 64, -1.0, 1.0, 1); print(sum(X) != 0.0);"
			if strings.Contains(c.start, "A") {
				input = "A = randUniform(2048, 2048, -1.0, 1.0, 1); print(sum(A) != 0.0);"
			}
			sent := func(steps int) (bytes int) {
				outputs, reports := onRanks(t, n, fmt.Sprintf("%s %s for (i in 1:%d) { %s } print(sum(Z) != 0.0);", input, c.start, steps, c.step))
				for _, r := range reports {
					bytes += r.Ranks[0].BytesSent
					if peak := r.Ranks[0].PeakBytes; peak > c.matrices*matrix/n*13/10+2<<20 || len(r.Gathered) > 0 || outputs[0] != "1\n1" {
						t.Errorf("a rank held %.2f shards, gathered %v, and printed %q", float64(peak)/(matrix/n), r.Gathered, outputs[0])
					}
				}
				return bytes
			}
			if each := (sent(5) - sent(1)) / 4; each > max(c.needs+c.needs/10, agreements) {
				t.Errorf("a step sent %d bytes, and needs %d", each, c.needs)
			}
		})
	}
}

// Each case gives the bytes that the ranks must hold for a value at once. Of all the integers, that is the values as they are
// collected and the result. Otherwise it is the ledger's list and table, the values as they are found, and for floats the result.
func TestRanksCountTheMemoryOfASample(t *testing.T) {
	const n, values = 4, 1 << 22
	for limit, bytes := range map[string]int{"4194304": 4 + 8, "100000000": 4 + 16 + 4, "1.0": 16 + 8 + 8} {
		script := fmt.Sprintf("S = sample(%s, %d, false, 7); print(sum(as.si64(S * 1000) %% 999983 * seq(1, nrow(S), 1)));", limit, values)
		outputs, reports := onRanks(t, n, script)
		if want := run(t, open(t, kernels.Config{Device: "host"}), script); outputs[0] != want {
			t.Errorf("below %s, the ranks printed %s and one process %s", limit, outputs[0], want)
		}
		for _, r := range reports {
			if peak, share := r.Ranks[0].PeakBytes, bytes*values/n; peak < share || peak > share*13/10+2<<20 {
				t.Errorf("below %s, a rank held %d bytes of a share of %d", limit, peak, share)
			}
		}
	}
}
