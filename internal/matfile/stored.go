package matfile

import (
	"encoding/binary"
	"slices"
)

// A storedType is a type of cell that binary files hold. There are more of these than of [Type].
type storedType struct {
	name            string // as [List] gives it
	numpyName       string
	safetensorsName string
	size            int  // the bytes of a cell in the file
	typ             Type // the type of the matrix

	// widen is set for cells of 16 bits. It gives the 32 bits of the matrix's cell.
	widen func(uint16) uint32

	// narrow is the type that keeps such cells as they are, if they are floats.
	narrow Type
}

// storedAs returns the way in which files hold a matrix's cells unchanged.
func storedAs(t Type) storedType {
	names := [...]string{
		Int8: "I8", Uint8: "U8", Int32: "I32", Uint32: "U32", Int64: "I64", Uint64: "U64", Float32: "F32", Float64: "F64",
		Float16: "F16", BFloat16: "BF16",
	}
	return storedType{t.String(), t.info().numpyName, names[t], t.size(), t, nil, 0}
}

func findStored(matches func(storedType) bool) (_ storedType, found bool) {
	all := [...]storedType{
		storedAs(Int8), storedAs(Uint8), storedAs(Int32), storedAs(Uint32),
		storedAs(Int64), storedAs(Uint64), storedAs(Float32), storedAs(Float64),
		{"bool", "b1", "BOOL", 1, Uint8, nil, 0},
		{"int16", "i2", "I16", 2, Int32, func(cell uint16) uint32 { return uint32(int16(cell)) }, 0},
		{"uint16", "u2", "U16", 2, Uint32, func(cell uint16) uint32 { return uint32(cell) }, 0},
		narrowFloat(Float16), narrowFloat(BFloat16),
	}
	at := slices.IndexFunc(all[:], matches)
	if at < 0 {
		return storedType{}, false
	}
	return all[at], true
}

// A wideningTable has the 32 bits for each cell of 16. Looking a cell up is several
// times as fast as decoding it.
type wideningTable [1 << 16]uint32

func tabulate(widen func(uint16) uint32) *wideningTable {
	table := new(wideningTable)
	for cell := range table {
		table[cell] = widen(uint16(cell))
	}
	return table
}

// widenInPlace replaces the n cells at the start of memory by their wide forms. It goes
// backwards, so that no cell is overwritten before it has been read.
func (table *wideningTable) widenInPlace(memory []byte, n int) {
	wide := cellsOf[uint32](memory)[:n]
	for n%4 != 0 {
		n--
		wide[n] = table[binary.LittleEndian.Uint16(memory[2*n:])]
	}
	fours := cellsOf[uint64](memory)[:n/4]
	for i := len(fours) - 1; i >= 0; i-- {
		four := fours[i]
		to := (*[4]uint32)(wide[4*i : 4*i+4])
		to[0] = table[uint16(four)]
		to[1] = table[uint16(four>>16)]
		to[2] = table[uint16(four>>32)]
		to[3] = table[uint16(four>>48)]
	}
}
