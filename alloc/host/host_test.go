package host_test

import (
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
	"github.com/daphne-lite/daphne-lite/alloc/host"
)

func TestConformance(t *testing.T) {
	alloctest.TestDescriptor(t, func(*testing.T) alloc.IAllocationDescriptor { return host.New() })
}
