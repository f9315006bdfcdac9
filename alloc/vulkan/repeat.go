package vulkan

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
)

// Repeat implements [alloc.Repeater], by submitting one command buffer many times.
func (d *Descriptor) Repeat(launches []alloc.Launch, times int, flag *alloc.Region) (done int, err error) {
	err = d.do(func() error {
		kernels, err := bounds.Launches(d.limits, d.kernels, launches, func(k *kernel) int { return k.args })
		if err != nil || times < 1 {
			return err
		}
		dispatchAll := func() error {
			for i, l := range launches {
				if err := d.queue.Dispatch(kernels[i].pipeline, l.Groups, l.Args); err != nil {
					return err
				}
			}
			return nil
		}
		if flag != nil {
			done, err = d.repeatWhile(*flag, times, dispatchAll)
			return err
		}
		done = times
		if len(launches) == 0 {
			return nil
		}
		batch, err := d.queue.Keep(dispatchAll)
		if err == nil {
			_, err = batch.Submit(times)
		}
		return err
	})
	return done, err
}

// repeatWhile is [Descriptor.Repeat] with a flag, whose way to the host is a part of the command buffer.
func (d *Descriptor) repeatWhile(flag alloc.Region, times int, dispatchAll func() error) (done int, err error) {
	if err := d.buffers.Regions(staging.FlagExtent(), flag); err != nil {
		return 0, err
	}
	fetched, err := d.ring.NewFlag()
	if err != nil {
		return 0, err
	}
	batch, err := d.queue.Keep(func() error {
		if err := dispatchAll(); err != nil {
			return err
		}
		from := locate(flag)
		return d.queue.Copy(d.pinned, fetched.Offset, 0, from.buffer, from.offset, 0, staging.FlagExtent().Width, 1)
	})
	if err != nil {
		return 0, err
	}
	return fetched.Repeat(times, func() error {
		number, err := batch.Submit(1)
		if err != nil {
			return err
		}
		return d.queue.Wait(number)
	})
}
