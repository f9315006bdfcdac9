package matfile

import "math"

// This file has the matrices whose float32 values are stored in 16 bits.

// narrowLoops moves such cells as they are, and prints their values. Nothing converts to or from them.
type narrowLoops struct {
	loopsOf[uint16]
	widen func(uint16) float32
}

func (narrowLoops) isFloat() bool { return true }

func (l narrowLoops) formatter(g Grid, digits int) Formatter {
	return func(b []byte, i, j int) []byte {
		return appendFloat(b, float64(l.widen(*cellAt[uint16](&g, i, j))), digits, bitsOf[float32]())
	}
}

// widener returns the function that gives the value of a cell of type t, or nil unless t is narrow.
func (t Type) widener() func(uint16) float32 {
	l, _ := t.info().loops.(narrowLoops)
	return l.widen
}

// narrowFloat returns the way in which files hold a narrow type, for a matrix of float32.
func narrowFloat(t Type) storedType {
	widen := t.widener()
	stored := storedAs(t)
	stored.typ, stored.narrow = Float32, t
	stored.widen = func(cell uint16) uint32 { return math.Float32bits(widen(cell)) }
	return stored
}

// widened returns an entry with the values of e as Float32, if e is narrow. It is for
// the formats that lack e's type.
func (e Entry) widened() Entry {
	widen := e.Type.widener()
	if widen == nil {
		return e
	}
	wide := e
	wide.Type = Float32
	wide.Lend = func(first, end int, use func(Grid) error) error {
		return e.Lend(first, end, func(g Grid) error { return lendWidened(g, widen, use) })
	}
	return wide
}

// lendWidened calls use with the values of g, a few rows at a time.
func lendWidened(g Grid, widen func(uint16) float32, use func(Grid) error) error {
	height := min(max(chunk/max(g.Cols, 1), 1), g.Rows)
	pitch := g.Cols * Float32.size()
	buffer := make([]byte, height*pitch)
	for top := 0; top < g.Rows && g.Cols > 0; top += height {
		band := Grid{Shape{min(height, g.Rows-top), g.Cols}, Float32, buffer, pitch}
		for i := range band.Rows {
			values := cellsOf[float32](band.rowBytes(i))
			for j, cell := range cellsOf[uint16](g.rowBytes(top + i)) {
				values[j] = widen(cell)
			}
		}
		if err := use(band); err != nil {
			return err
		}
	}
	return nil
}
