package cuda

import (
	"errors"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
)

// Repeat implements [alloc.Repeater], with a graph if the driver has them.
func (d *Descriptor) Repeat(launches []alloc.Launch, times int, flag *alloc.Region) (done int, err error) {
	err = d.do(func() error {
		kernels, err := bounds.Launches(d.Limits(), d.kernels, launches, func(k *kernel) int { return k.args })
		if err != nil {
			return err
		}
		launchAll := func() error {
			for i, l := range launches {
				if err := d.driver.launch(kernels[i], l.Groups, l.Args); err != nil {
					return err
				}
			}
			return nil
		}
		if flag != nil {
			done, err = d.repeatWhile(*flag, times, launchAll)
			return err
		}
		return d.driver.withGraph(d.driver.stream(), launchAll, func(launch func() error) (err error) {
			for ; done < times && err == nil; done++ {
				err = launch()
			}
			return err
		})
	})
	return done, err
}

// repeatWhile is [Descriptor.Repeat] with a flag, whose way to the host is a part of the graph.
func (d *Descriptor) repeatWhile(flag alloc.Region, times int, launchAll func() error) (done int, err error) {
	if err := d.buffers.Regions(staging.FlagExtent(), flag); err != nil {
		return 0, err
	}
	fetched, err := d.ring.NewFlag()
	if err != nil {
		return 0, err
	}
	turn := func() error {
		if err := launchAll(); err != nil {
			return err
		}
		return ringQueue{d}.Out(fetched.Offset, flag, staging.FlagExtent())
	}
	err = d.driver.withGraph(d.driver.stream(), turn, func(launch func() error) (err error) {
		done, err = fetched.Repeat(times, func() error { return errors.Join(launch(), d.driver.wait()) })
		return err
	})
	return done, err
}

func (p *primary) withGraph(stream uintptr, launch func() error, use func(launch func() error) error) error {
	if !p.hasGraphs {
		return use(launch)
	}
	graph, err := p.capture(stream, launch)
	if err != nil {
		return err
	}
	defer p.execDestroy.Call(graph) // which lets its launches finish
	// Graphs are queued without limit, and a caller would get far ahead of the device.
	if err := p.check("wait", p.streamWait.Call(stream)); err != nil {
		return err
	}
	return use(func() error { return p.check("launch a graph", p.graphLaunch.Call(graph, stream)) })
}

// capture returns the executable graph of what launch would queue.
func (p *primary) capture(stream uintptr, launch func() error) (executable uintptr, err error) {
	if err := p.check("begin a graph", p.beginCapture.Call(stream, captureRelaxed)); err != nil {
		return 0, err
	}
	var graph uintptr
	err = launch()
	err = errors.Join(err, p.check("end a graph", p.endCapture.Call(stream, uintptr(unsafe.Pointer(&graph)))))
	if graph != 0 {
		defer p.graphDestroy.Call(graph)
	}
	if err == nil {
		err = p.check("make a graph", p.instantiate.Call(uintptr(unsafe.Pointer(&executable)), graph, 0))
	}
	return executable, err
}
