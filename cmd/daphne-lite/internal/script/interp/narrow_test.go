package interp_test

import (
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels"
)

// No value shows how a matrix is stored, but the plan of the work on it does.
func TestNarrowMatricesOfScriptsAreStoredNarrow(t *testing.T) {
	var plans strings.Builder
	e := open(t, kernels.Config{Device: "host", Explain: func(_ kernels.Site, _, text string) { plans.WriteString(text) }})
	run(t, e, `X = storeAs(as.f32(reshape(seq(1, 60, 1), 20, 3)), "f16"); print(sum(X));
		Y = X[2:9, ]; Z = rbind(X, Y); print(sum(X * X)); print(sum(Y * Y)); print(sum(Z * Z));`)
	for _, matrix := range []string{"20x3", "7x3", "27x3"} {
		if got := plans.String(); !strings.Contains(got, "<"+matrix+" float16>)") || strings.Contains(got, "<"+matrix+" float32>") {
			t.Errorf("the %s matrix is not read as float16:\n%s", matrix, got)
		}
	}
}
