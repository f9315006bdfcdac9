package shard

import (
	"math"
	"math/bits"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// A dealing says which rank keeps a key of a [ledger], and by which name that knows it.
type dealing struct {
	listed     uint64 // keys
	blockShift uint   // a block has 2 to this power of them
	keepers    uint64
	reciprocal uint64 // of the keepers, as a fraction of 2⁶⁴ that is rounded down
}

func newDealing(keepers, block, listed int) dealing {
	return dealing{uint64(listed), uint(bits.TrailingZeros(uint(block))), uint64(keepers), math.MaxUint64 / uint64(keepers)}
}

// listLength returns the most listed keys that a rank may keep, in whole blocks.
func (d dealing) listLength() int {
	block := 1 << d.blockShift
	return intmath.CeilDiv(int(d.listed), int(d.keepers)*block) * block
}

// locateAll finds the keepers and the names of keys. The name of a listed key is
// its place in the keeper's list, and so below those of the others.
func locateAll[W word](d dealing, keepers []int, names []W, keys []uint64) {
	const mixer = 0xbf58476d1ce4e5b9 // It spreads any keys evenly, and is not the table's multiplier.
	keepers, names = keepers[:len(keys)], names[:len(keys)]
	shift := d.blockShift % 64 // which spares each shift a check
	for i, key := range keys {
		var keeper, name uint64
		if key < d.listed {
			block := key >> shift
			turn, _ := bits.Mul64(block+1, d.reciprocal) // which is block / d.keepers, and much faster
			keeper, name = block-turn*d.keepers, key-(block-turn)<<shift
		} else {
			keeper, _ = bits.Mul64((key^key>>31)*mixer, d.keepers)
			name = key + 1 // No key has all its bits set, and the table takes no 0.
		}
		keepers[i], names[i] = int(keeper), W(name)
	}
}
