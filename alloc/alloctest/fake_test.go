package alloctest_test

import (
	"testing"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/alloctest"
)

func TestConformance(t *testing.T) {
	alloctest.TestDescriptor(t, func(*testing.T) alloc.IAllocationDescriptor { return alloctest.NewFake("fake", 128<<20) })
}
