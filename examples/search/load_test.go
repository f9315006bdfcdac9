package main

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daphne-lite/daphne-lite/examples/internal/exampletest"
	"github.com/daphne-lite/daphne-lite/matrix"
)

var (
	duration = flag.Duration("duration", 0, "of the mixed load on each device, which has at least six rounds")
	pause    = flag.Duration("pause", 0, "after each round of the mixed load")
)

// A usage is the bytes of each kind of memory.
type usage map[string]int

func measure(t *testing.T, r *matrix.Runtime) usage {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	u := usage{"Go's heap": int(stats.HeapAlloc)}
	for _, d := range r.Report().Devices {
		u["the peak of "+d.Name] = d.PeakBytes
	}
	if text, err := os.ReadFile("/proc/self/statm"); err == nil { // only Linux has it
		pages, err := strconv.Atoi(strings.Fields(string(text))[1])
		check(t, err)
		u["the process"] = pages * os.Getpagesize()
	}
	return u
}

// round does one of each kind of request, in a random order. It keeps the owner's vectors near a number.
func (o *owner) round(usual int) error {
	const mostChanged = 8
	surplus := (len(o.vectors) - usual) / 32
	requests := []func() error{
		func() error { return o.add(max(1+o.IntN(mostChanged)-surplus, 1)) },
		func() error { return o.remove(1 + o.IntN(mostChanged)) },
		func() error { return o.query([]int{1, 1, 3}[o.IntN(3)], 10) },
	}
	for _, i := range o.Perm(len(requests)) {
		if err := requests[i](); err != nil {
			return err
		}
	}
	return nil
}

// The devices take turns, since they share the process's memory. The index is twice a GPU's budget.
func TestAnswersAreExactAndMemoryIsSteadyUnderMixedLoad(t *testing.T) {
	const clients, each, dimensions = 4, 1024, 64
	const budget = clients * each * dimensions
	for _, device := range []string{"host", "vulkan", "cuda"} {
		t.Run(device, func(t *testing.T) {
			r := exampletest.Open(t, matrix.Config{Device: device, DeviceMemory: budget})
			c := serve(t, r, options{dimensions: dimensions, capacity: 1 << 20, file: filepath.Join(t.TempDir(), "index.safetensors")})
			var owners []*owner
			for i := range clients {
				owners = append(owners, newOwner(c, i, dimensions))
				check(t, owners[i].add(each))
			}
			rounds := 0
			loadAndMeasure := func(duration time.Duration) usage {
				end := time.Now().Add(duration)
				for i := 0; i < 2 || time.Now().Before(end); i++ {
					var group errgroup.Group
					for _, o := range owners {
						group.Go(func() error { return o.round(each) })
					}
					if i%100 == 0 {
						group.Go(func() error { return c.post("/save", nothing{}, new(nothing)) })
					}
					check(t, group.Wait())
					rounds++
					time.Sleep(*pause)
				}
				u := measure(t, r)
				t.Logf("after %d requests: %v", rounds*clients*3, u)
				return u
			}

			early := loadAndMeasure(*duration / 3)
			loadAndMeasure(*duration / 3)
			for kind, bytes := range loadAndMeasure(*duration / 3) {
				if slack := early[kind]/4 + 8<<20; bytes > early[kind]+slack {
					t.Errorf("%s has grown from %d to %d bytes", kind, early[kind], bytes)
				}
			}
			if report := r.Report(); report.Open != 1 || report.Reclaimed != 0 {
				t.Errorf("%d matrices are open, and %d were forgotten", report.Open, report.Reclaimed)
			}
			if gpu, ok := exampletest.GPU(t, r); ok && (gpu.PeakBytes > budget || gpu.Launches == 0) {
				t.Errorf("with a budget of %d: %+v", budget, gpu)
			}
		})
	}
}
