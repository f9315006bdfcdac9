package vulkan

import (
	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan/internal/vk"
)

type kernel struct {
	pipeline vk.Pipeline
	args     int
}

// Load implements [alloc.Launcher]. The code must be valid SPIR-V: drivers do
// not check it.
func (d *Descriptor) Load(p alloc.Program) (k alloc.Kernel, err error) {
	d.loading.RLock()
	defer d.loading.RUnlock()
	if err := d.buffers.Open(); err != nil { // which only Close changes
		return nil, err
	}
	if err := bounds.Program(d.limits, p); err != nil {
		return nil, err
	}
	if p, err = cross(p); err != nil {
		return nil, err
	}
	pipeline, err := d.device.NewPipeline(p.Code, p.Entry, p.Threads)
	if err != nil {
		return nil, d.validated(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.kernels.Add(&kernel{pipeline, p.Args}), d.validated(nil)
}

// Unload implements [alloc.Unloader].
func (d *Descriptor) Unload(loaded alloc.Kernel) error {
	return d.do(func() error {
		k, err := d.kernels.Remove(loaded)
		if err != nil {
			return err
		}
		defer d.device.FreePipeline(k.pipeline)
		return d.wait()
	})
}

// Launch implements [alloc.Launcher].
func (d *Descriptor) Launch(loaded alloc.Kernel, groups int, args []uint64) error {
	return d.do(func() error {
		k, err := d.kernels.Find(loaded)
		if err != nil {
			return err
		}
		if err := bounds.Launch(d.limits, groups, len(args), k.args); err != nil {
			return err
		}
		if err := d.queue.Dispatch(k.pipeline, groups, args); err != nil {
			return err
		}
		return d.pace(groups >= longRun)
	})
}
