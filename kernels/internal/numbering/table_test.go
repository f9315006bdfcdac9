package numbering

import "testing"

// Random keys would fill 63% of the entries. The last three strides are Fibonacci numbers.
func TestKeysOfAnyStrideAreSpread(t *testing.T) {
	const n = 1000
	for _, stride := range []uint64{1, 1000, 1 << 12, 1 << 32, 1 << 52, 6765, 46368, 832040} {
		filled := map[uint64]bool{}
		for i := range uint64(n) {
			filled[Hash(i*stride, n)] = true
		}
		if len(filled) < n*55/100 {
			t.Errorf("%d keys with a stride of %d fill %d entries", n, stride, len(filled))
		}
	}
}
