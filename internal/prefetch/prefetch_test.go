package prefetch

import (
	"slices"
	"testing"
	"unsafe"
)

func TestAskingChangesNothingAndAllocatesNothing(t *testing.T) {
	list := []uint32{1, 2, 3}
	positions := make([]uint64, 3*(lead+Run))
	for i := range positions {
		positions[i] = uint64(i) << (i % 64) // most of which lie beyond the list
	}
	allocations := testing.AllocsPerRun(1, func() {
		for n := range positions {
			Ahead(list, positions[:n], 1)
			Ahead(list, positions[:n], 2)
		}
		Row(unsafe.Pointer(&list[0]), 0)
		Row(unsafe.Pointer(&positions[0]), 8*len(positions))
		All(nil)
		All([]unsafe.Pointer{unsafe.Pointer(&list[2]), unsafe.Pointer(&list[0])})
	})
	if allocations > 0 || !slices.Equal(list, []uint32{1, 2, 3}) {
		t.Errorf("%v allocations, and the list is %v", allocations, list)
	}
}
