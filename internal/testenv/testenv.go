// Package testenv decides whether a test may skip for lack of a device or tool, and has a context that tests can end.
package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Missing ends a test that needs what, which is absent for the given reason.
// It skips the test, unless the comma-separated list in DAPHNE_REQUIRE names
// what: one of "vulkan", "cuda", "cublas", "cusolver", "mpi", "root" and "tools".
func Missing(t testing.TB, what string, reason any) {
	t.Helper()
	if slices.Contains(strings.Split(os.Getenv("DAPHNE_REQUIRE"), ","), what) {
		t.Fatalf("%s is required: %v", what, reason)
	}
	t.Skipf("no %s: %v", what, reason)
}
