//go:build (amd64 || arm64) && !purego

package simd

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/daphne-lite/daphne-lite/kernels/internal/draw"
	"github.com/daphne-lite/daphne-lite/kernels/internal/isa"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

func TestTheIndexFilesEachFunctionUnderItsOwnKey(t *testing.T) {
	for _, e := range index {
		name := runtime.FuncForPC(reflect.ValueOf(e.f).Pointer()).Name()
		if !strings.HasSuffix(name, "."+e.String()) {
			t.Errorf("%s is filed under %v", name, e.Key)
		}
		if e.Omitted() {
			t.Errorf("%v exists, but is listed as omitted", e.Key)
		}
	}
}

// Each function of the index is replaced by one that notes its call, so this tests
// the levels that the machine lacks too.
func TestLookUpsReachAllTheAssembly(t *testing.T) {
	functions := byKey()
	defer func() {
		for _, e := range index {
			functions[e.Key] = e.f
		}
	}()
	reached := map[Key]bool{}
	var last Key
	for _, e := range index {
		functions[e.Key] = func(*Call) {
			reached[e.Key] = true
			last = e.Key
		}
	}
	page := pages(t, 4)
	// reaches reports whether f runs assembly of a level.
	reaches := func(f Func, level isa.Level, typ op.Type) bool {
		side := either(typ.Size() < 4, 16, 8) // large enough for a strip of a transposition
		var x []grid
		for _, p := range page {
			x = append(x, newGrid(p, typ, shape{side, side}, side))
		}
		last = Key{}
		f(new(callOn(x, side, side)))
		return last.Level == level || last.Kind == KindTranspose || last.Type == op.Int8 || last.Type == op.Uint8
	}
	for _, level := range either(runtime.GOARCH == "arm64", []isa.Level{isa.NEON}, []isa.Level{isa.AVX2, isa.AVX512}) {
		for _, typ := range resultTypes() {
			for _, p := range primitives(typ) {
				p.Level = level
				if p.assembled() && !reaches(p.lookUp(level), level, typ) {
					t.Errorf("%v runs in plain Go: run make generate, or list it in Omitted", p.Key)
				}
			}
			if typ != op.Float32 && typ != op.Float64 {
				continue
			}
			for _, law := range []draw.Law{draw.Unit, draw.Normal} {
				p := newPasses(level, law, typ)
				for _, f := range []Func{p.quads, p.cells, shuffleRound(level), Twist(level), Temper(level), countRejected(level), tryWords(level), ScaleWords(level, typ)} {
					if !reaches(f, level, typ) {
						t.Errorf("some %v random numbers of %v are made in plain Go", level, typ)
					}
				}
			}
			for _, f := range otherEliminations(level, typ) {
				if !reaches(f, level, typ) {
					t.Errorf("some %v elimination of %v runs in plain Go", level, typ)
				}
			}
			for _, f := range spectralRoutines(level, typ) {
				if !reaches(f, level, typ) {
					t.Errorf("some %v routine for spectra of %v runs in plain Go", level, typ)
				}
			}
			for _, k := range tilings(level, typ) {
				if !reaches(k.lookUp(level, typ), level, typ) {
					t.Errorf("the %v tile %+v of %v runs in plain Go", level, k, typ)
				}
			}
		}
	}
	for _, e := range index {
		if !reached[e.Key] {
			t.Errorf("no look-up reaches %v", e.Key)
		}
	}
}
