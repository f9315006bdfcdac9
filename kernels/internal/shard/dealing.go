package shard

import (
	"math/bits"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// A dealing says which rank keeps a key of a [ledger], and by which name that knows it.
type dealing struct {
	keepers    int
	listed     uint64 // keys
	blockShift uint   // a block has 2 to this power of them
	blocks     []dealtBlock
}

// A dealtBlock is looked up for each listed key, which is faster than to divide by the keepers.
type dealtBlock struct {
	keeper    uint64
	elsewhere uint64 // the keys before the block that other ranks keep
}

func newDealing(keepers, block, listed int) dealing {
	blocks := make([]dealtBlock, intmath.CeilDiv(listed, block))
	for i := range blocks {
		blocks[i] = dealtBlock{keeper: uint64(i % keepers), elsewhere: uint64((i - i/keepers) * block)}
	}
	return dealing{keepers, uint64(listed), uint(bits.TrailingZeros(uint(block))), blocks}
}

// listLength returns the most listed keys that a rank may keep, in whole blocks.
func (d dealing) listLength() int { return intmath.CeilDiv(len(d.blocks), d.keepers) << d.blockShift }

// A label says where a key goes.
type label[W word] struct {
	name   W // of a listed key, its place in the keeper's list, which is below the names of the others
	keeper uint32
	place  uint32 // among the keys that go to that keeper
}

// row returns the key's place among all those that are sent, given the ends of the keepers' runs.
func (l *label[W]) row(runs ends) int { return runs[l.keeper] + int(l.place) }

// labelAll sets the label of each key, and returns the ends of the keepers' runs. It goes
// through the keys once, where [placeByRank] would take two more passes.
func labelAll[W word](d dealing, labels []label[W], keys []uint64) (runs ends) {
	const mixer = 0xbf58476d1ce4e5b9 // It spreads any keys evenly, and is not the table's multiplier.
	runs = make(ends, d.keepers+1)
	counts, blocks, listed := runs[1:], d.blocks, d.listed
	shift := d.blockShift % 64 // which spares each shift a check
	labels = labels[:len(keys)]
	for i, key := range keys {
		var keeper, name uint64
		if key < listed {
			block := blocks[key>>shift]
			keeper, name = block.keeper, key-block.elsewhere
		} else {
			keeper, _ = bits.Mul64((key^key>>31)*mixer, uint64(len(counts)))
			name = key + 1 // No key has all its bits set, and the table takes no 0.
		}
		place := counts[keeper]
		counts[keeper] = place + 1
		labels[i] = label[W]{W(name), uint32(keeper), uint32(place)}
	}
	accumulate(runs)
	return runs
}
