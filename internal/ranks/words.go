package ranks

import "encoding/binary"

// Words is [Group.Broadcast] for words.
func (g *Group) Words(words []uint64) []uint64 { return decode(g.Broadcast(encode(words))) }

// Everyones is an agreement, and then returns the words of all the ranks, one rank after another.
func (g *Group) Everyones(words ...uint64) ([]uint64, error) {
	if err := g.Agree(); err != nil {
		return nil, err
	}
	var all []byte
	for _, bytes := range g.Collect(encode(words)) {
		all = append(all, bytes...)
	}
	return decode(g.Broadcast(all)), nil
}

// Ends is an agreement to which each rank brings a count of rows. It returns the row at which
// each rank would start if they were stacked, and then their number.
func (g *Group) Ends(rows int) ([]int, error) {
	counts, err := g.Everyones(uint64(rows))
	ends := make([]int, g.seat.Ranks+1)
	for rank, count := range counts {
		ends[rank+1] = ends[rank] + int(count)
	}
	return ends, err
}

// EvenEnds is as [Group.Ends] returns, for rows that are shared equally.
func (s Seat) EvenEnds(rows int) []int {
	ends := make([]int, s.Ranks+1)
	for rank := range ends {
		ends[rank] = rank*(rows/s.Ranks) + min(rank, rows%s.Ranks)
	}
	return ends
}

func encode(words []uint64) (bytes []byte) {
	for _, word := range words {
		bytes = binary.LittleEndian.AppendUint64(bytes, word)
	}
	return bytes
}

func decode(bytes []byte) []uint64 {
	words := make([]uint64, len(bytes)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(bytes[8*i:])
	}
	return words
}
