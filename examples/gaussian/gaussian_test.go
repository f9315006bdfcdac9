package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/daphne-lite/daphne-lite/examples/internal/exampletest"
	"github.com/daphne-lite/daphne-lite/matrix"
	"github.com/daphne-lite/daphne-lite/matrix/matio"
)

var check = exampletest.Check

// withTables returns options for files that have the given texts.
func withTables(t *testing.T, train, at string) options {
	folder := t.TempDir()
	o := options{prior: prior{length: 0.8, noise: 0.05}, target: "y", device: "host"}
	o.train, o.at, o.out = filepath.Join(folder, "train.csv"), filepath.Join(folder, "at.csv"), filepath.Join(folder, "out.npy")
	check(t, os.WriteFile(o.train, []byte(train), 0o600))
	check(t, os.WriteFile(o.at, []byte(at), 0o600))
	return o
}

// byGonum returns the means and variances in turn, and the likelihood, for points of two features.
// It takes distances directly, and uses the inverse of the covariance.
func byGonum(t *testing.T, assumed prior, a, b, y []float64, at [][2]float64) (predictions []float64, likelihood float64) {
	n := len(y)
	aUnit, bUnit := stat.PopStdDev(a, nil)*assumed.length, stat.PopStdDev(b, nil)*assumed.length
	kernel := func(point [2]float64) []float64 {
		k := make([]float64, n)
		for i := range k {
			k[i] = math.Exp(-math.Pow(math.Hypot((a[i]-point[0])/aUnit, (b[i]-point[1])/bUnit), 2) / 2)
		}
		return k
	}
	mean, deviation := stat.PopMeanStdDev(y, nil)
	covariance, targets := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		covariance.SetRow(i, kernel([2]float64{a[i], b[i]}))
		covariance.Set(i, i, 1+assumed.noise)
		targets.SetVec(i, (y[i]-mean)/deviation)
	}
	var inverse mat.Dense
	check(t, inverse.Inverse(covariance))
	for _, point := range at {
		k := mat.NewVecDense(n, kernel(point))
		predictions = append(predictions, mean+deviation*mat.Inner(k, &inverse, targets), deviation*deviation*(1-mat.Inner(k, &inverse, k)))
	}
	logDet, _ := mat.LogDet(covariance)
	return predictions, -(mat.Inner(targets, &inverse, targets) + logDet + float64(n)*math.Log(2*math.Pi)) / 2
}

// The second table has the columns in another order, and more rows than one band. The column c is constant.
func TestPredictionsAreThoseOfGonumAndAreAllThatComesBack(t *testing.T) {
	const fitted, predicted = 40, 2050
	random := rand.New(rand.NewPCG(3, 4))
	var a, b, y []float64
	var points [][2]float64
	var train, at strings.Builder
	train.WriteString("name,a,y,b,c\n")
	for i := range fitted {
		a, b = append(a, 1000+random.NormFloat64()), append(b, 50*random.NormFloat64())
		y = append(y, 20+3*math.Sin(a[i])+b[i]/40+random.NormFloat64())
		fmt.Fprintf(&train, "point %d,%v,%v,%v,0.1\n", i, a[i], y[i], b[i])
	}
	at.WriteString("c,b,a\n")
	for i := range predicted {
		points = append(points, [2]float64{1000 + 2*random.NormFloat64(), 100 * random.NormFloat64()})
		fmt.Fprintf(&at, "0.1,%v,%v\n", points[i][1], points[i][0])
	}

	exampletest.OnEachDevice(t, matrix.Config{}, func(t *testing.T, runtime *matrix.Runtime) {
		o := withTables(t, train.String(), at.String())
		o.without = []string{"name"}
		want, wantLikelihood := byGonum(t, o.prior, a, b, y, points)
		var out strings.Builder
		check(t, regress(o, runtime, &out))
		if line := fmt.Sprintf("log likelihood %.6f\n", wantLikelihood); out.String() != line {
			t.Errorf("got %q, want %q", out.String(), line)
		}
		predictions, err := matio.Read[float64](o.out)
		check(t, err)
		got, err := predictions.Values()
		check(t, err)
		if !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("got %v..., want %v...", got[:4], want[:4])
		}
		const resultBytes = (2*predicted + 1) * 8
		if gpu, ok := exampletest.GPU(t, runtime); ok && gpu.BytesOut != resultBytes {
			t.Errorf("%d bytes came back, and the results have %d", gpu.BytesOut, resultBytes)
		}
		if open := runtime.Report().Open; open != 0 {
			t.Errorf("%d matrices are still open", open)
		}
	})
}

// The sample's function is 1.5 and -0.5 at the first two points, and the third is far from all data.
func TestTheSampleFindsItsFunction(t *testing.T) {
	var out strings.Builder
	check(t, run(options{prior: prior{length: 1, noise: 0.1}, device: "host", repeat: 1}, &out))
	var likelihood, milliseconds float64
	var mean, variance [3]float64
	_, err := fmt.Sscanf(out.String(), "log likelihood %f\nmeans and variances\n[[%f %f]\n [%f %f]\n [%f %f]]\n%f ms\n",
		&likelihood, &mean[0], &variance[0], &mean[1], &variance[1], &mean[2], &variance[2], &milliseconds)
	if err != nil || !floats.EqualApprox(mean[:2], []float64{1.5, -0.5}, 0.1) || variance[2] < 50*variance[0] {
		t.Errorf("%v: it prints\n%s", err, &out)
	}
}

func TestBadInputIsExplained(t *testing.T) {
	const good = "a,y\n1,2\n2,3\n"
	for _, c := range []struct {
		train, at string
		noise     float64
		want      string
	}{
		{"a,z\n1,2\n2,3\n", good, 1, `"y"`},
		{good, "b\n1\n", 1, `"a"`},
		{"a,y\n1,2\n,3\n", good, 1, `"a" is missing or infinite in row 2`},
		{good, "a\n1\ninf\n", 1, `"a" is missing or infinite in row 2`},
		{"a,y\n1,2\nred,3\n", good, 1, `"red"`},
		{"y\n1\n2\n", good, 1, "column"},
		{"a,y\n", good, 1, "rows"},
		{"a,y\n1,2\n1,3\n", good, 0, "need more noise"},
		{good, good, -1, "the noise -1"},
	} {
		o := withTables(t, c.train, c.at)
		o.noise = c.noise
		err := run(o, new(strings.Builder))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q and %q: got %v, want %q", c.train, c.at, err, c.want)
		}
	}
}
