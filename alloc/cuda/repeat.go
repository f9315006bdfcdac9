package cuda

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
)

// A graph queues some launches as one. Those that it has queued finish even if it is destroyed.
type graph struct {
	launch  func() error
	destroy func()
}

// A keptGraph is the latest graph that was repeated with no flag. Making one takes about as long as
// running it twice, and an inner loop mostly comes back with the same launches.
type keptGraph struct {
	graph
	launches []alloc.Launch
}

// Repeat implements [alloc.Repeater], with a graph if the driver has them.
func (d *Descriptor) Repeat(launches []alloc.Launch, times int, flag *alloc.Region) (done int, err error) {
	err = d.do(func() error {
		if _, err := bounds.Launches(d.Limits(), d.kernels, launches, func(k *kernel) int { return k.args }); err != nil {
			return err
		}
		if flag != nil {
			done, err = d.repeatWhile(launches, times, *flag)
			return err
		}
		if err = d.keepGraph(launches); err == nil {
			err = d.driver.wait() // Graphs are queued without limit, and a caller would get far ahead of the device.
		}
		for ; done < times && err == nil; done++ {
			err = d.kept.launch()
		}
		return err
	})
	return done, err
}

// keepGraph makes the kept graph one of some checked launches, unless it is already.
func (d *Descriptor) keepGraph(launches []alloc.Launch) error {
	same := func(a, b alloc.Launch) bool {
		return a.Kernel == b.Kernel && a.Groups == b.Groups && slices.Equal(a.Args, b.Args)
	}
	if d.kept != nil && slices.EqualFunc(d.kept.launches, launches, same) {
		return nil
	}
	d.dropGraph()
	own := slices.Clone(launches)
	for i := range own {
		own[i].Args = slices.Clone(own[i].Args)
	}
	g, err := d.driver.record(d.driver.stream(), func() error { return d.launchAll(own) })
	if err == nil {
		d.kept = &keptGraph{g, own}
	}
	return err
}

// dropGraph destroys the kept graph, if there is one. That must come before its kernels are unloaded.
func (d *Descriptor) dropGraph() {
	if d.kept != nil {
		d.kept.destroy()
		d.kept = nil
	}
}

func (d *Descriptor) launchAll(checked []alloc.Launch) error {
	for _, l := range checked {
		if err := d.driver.launch(l.Kernel.(*kernel), l.Groups, l.Args); err != nil {
			return err
		}
	}
	return nil
}

// repeatWhile is [Descriptor.Repeat] with a flag, whose way to the host is a part of the graph.
func (d *Descriptor) repeatWhile(checked []alloc.Launch, times int, flag alloc.Region) (done int, err error) {
	if err := d.buffers.Regions(staging.FlagExtent(), flag); err != nil {
		return 0, err
	}
	fetched, err := d.ring.NewFlag()
	if err != nil {
		return 0, err
	}
	turn, err := d.driver.record(d.driver.stream(), func() error {
		if err := d.launchAll(checked); err != nil {
			return err
		}
		return ringQueue{d}.Out(fetched.Offset, flag, staging.FlagExtent())
	})
	if err != nil {
		return 0, err
	}
	defer turn.destroy()
	return fetched.Repeat(times, func() error { return errors.Join(turn.launch(), d.driver.wait()) })
}

func (p *primary) record(stream uintptr, launch func() error) (graph, error) {
	if !p.hasGraphs {
		return graph{launch, func() {}}, nil
	}
	executable, err := p.capture(stream, launch)
	return graph{
		launch:  func() error { return p.check("launch a graph", p.graphLaunch.Call(executable, stream)) },
		destroy: func() { p.execDestroy.Call(executable) },
	}, err
}

// capture returns the executable graph of what launch would queue.
func (p *primary) capture(stream uintptr, launch func() error) (executable uintptr, err error) {
	if err := p.check("begin a graph", p.beginCapture.Call(stream, captureRelaxed)); err != nil {
		return 0, err
	}
	var captured uintptr
	err = launch()
	err = errors.Join(err, p.check("end a graph", p.endCapture.Call(stream, uintptr(unsafe.Pointer(&captured)))))
	if captured != 0 {
		defer p.graphDestroy.Call(captured)
	}
	if err == nil {
		err = p.check("make a graph", p.instantiate.Call(uintptr(unsafe.Pointer(&executable)), captured, 0))
	}
	return executable, err
}
