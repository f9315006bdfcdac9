package kernels_test

import (
	"fmt"
	"testing"

	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	. "github.com/daphne-lite/daphne-lite/kernels" //nolint:revive,staticcheck // expressions read better bare
	"github.com/daphne-lite/daphne-lite/kernels/internal/enginetest"
)

// onRanks runs f on each of so many ranks, with an engine of the given configuration.
func onRanks(t *testing.T, n int, config Config, f func(bench)) {
	rankstest.Run(t, n, func(t *testing.T, g *ranks.Group) {
		own := config
		own.World = (*World)(g)
		f(bench{t, enginetest.Open(t, own)})
	})
}

func TestRandomProgramsOnRanks(t *testing.T) {
	small := []int{1, 1, 2, 3, 5, 8, 17, 33}
	large := []int{1, 1, 2, 3, 7, 16, 31, 64, 100, 257, 600, 1100, 4097}
	for _, c := range []struct {
		ranks        int
		config       Config
		sizes        []int
		cells, steps int
	}{
		{1, Config{Device: "host", ShardAbove: 1}, small, 1200, 1000},
		{2, Config{Device: "host", ShardAbove: 1}, small, 1200, 2000},
		{3, Config{Device: "host", ShardAbove: 200}, small, 1200, 2000},
		{5, Config{Device: "host", ShardAbove: 40, Unfused: true}, small, 1200, 1000},
		{3, Config{Device: "host", ShardAbove: 4000}, large, 50_000, 300},
		{2, Config{Device: "fake", ShardAbove: 100, DeviceMemory: 16 << 10}, small, 1200, 500},
		{3, Config{Device: "cuda", ShardAbove: 4000}, large, 50_000, 300},
	} {
		t.Run(fmt.Sprintf("%s/ranks=%d/cells=%d", c.config.Device, c.ranks, c.cells), func(t *testing.T) {
			t.Parallel()
			onRanks(t, c.ranks, c.config, func(b bench) { runWorld(b.TB.(*testing.T), c.steps, c.sizes, c.cells, b.Engine) })
		})
	}
}

func TestRandomProgramsOverMPI(t *testing.T) {
	t.Parallel()
	rankstest.OverMPI(t, rankstest.Sizes{rankstest.OpenMPI: {1, 2, 5}, rankstest.MPICH: {1, 3}}, func(t *testing.T, g *ranks.Group) {
		e := enginetest.Open(t, Config{Device: "host", World: (*World)(g), ShardAbove: 40})
		runWorld(t, 400, []int{1, 1, 2, 3, 5, 8, 17, 33}, 1200, e)
	})
}
