package cuda

import (
	"errors"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
)

// A kernel is a module with one function.
type kernel struct {
	module, function           any // of the driver's own types
	threads, args, sharedBytes int
}

// Load implements [alloc.Launcher].
func (d *Descriptor) Load(p alloc.Program) (k alloc.Kernel, err error) {
	d.loading.RLock()
	defer d.loading.RUnlock()
	if err := d.buffers.Open(); err != nil { // which only Close changes
		return nil, err
	}
	if err := bounds.Program(d.Limits(), p); err != nil {
		return nil, err
	}
	loaded := &kernel{threads: p.Threads, args: p.Args, sharedBytes: p.SharedBytes}
	err = d.inContext(func() error {
		err := d.driver.load(loaded, string(p.Code), p.Entry)
		if err != nil && loaded.module != nil {
			return errors.Join(err, d.driver.unload(loaded))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.kernels.Add(loaded), nil
}

// Unload implements [alloc.Unloader].
func (d *Descriptor) Unload(loaded alloc.Kernel) error {
	return d.do(func() error {
		k, err := d.kernels.Remove(loaded)
		if err != nil {
			return err
		}
		d.dropGraph()
		return errors.Join(d.driver.wait(), d.driver.unload(k))
	})
}

// Launch implements [alloc.Launcher].
func (d *Descriptor) Launch(loaded alloc.Kernel, groups int, args []uint64) error {
	return d.do(func() error {
		k, err := d.kernels.Find(loaded)
		if err != nil {
			return err
		}
		if err := bounds.Launch(d.Limits(), groups, len(args), k.args); err != nil {
			return err
		}
		return d.driver.launch(k, groups, args)
	})
}
