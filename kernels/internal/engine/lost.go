package engine

import (
	"errors"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// This file lets work go on when a GPU is lost, as after a reset. The host takes over each step
// that was meant for it. Cells that only the GPU had are gone, and reading them is an error.

// isLostBy reports whether an error means that d is lost, and remembers that. Lost cells, which
// give the same error, may have been those of a file or of another device.
func (d *device) isLostBy(err error) bool {
	if d.gpu == nil || !errors.Is(err, alloc.ErrLost) {
		return false
	}
	if !d.lost.Load() && errors.Is(d.context.Descriptor().Wait(), alloc.ErrLost) {
		d.lost.Store(true)
	}
	return d.lost.Load()
}

// mayStartAgain reports whether an evaluation that has failed on a lost device can be done anew. What
// its earlier steps left there is gone. It can unless it has overwritten or freed any of its inputs.
func (v *evaluation) mayStartAgain(d *device, err error) bool {
	return len(v.targets.list) == 0 && len(v.spent.list) == 0 && d.isLostBy(err)
}

// unlessLost returns the error of a call that only asks after d. A loss is no such error, since
// whoever needs the cells that went with d hears of it.
func (d *device) unlessLost(err error) error {
	if d.lost.Load() || d.isLostBy(err) {
		return nil
	}
	return err
}
