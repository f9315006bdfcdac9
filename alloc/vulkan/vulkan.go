// Package vulkan is the descriptor of a GPU with a Vulkan 1.2 driver.
//
// It loads the Vulkan loader when the program runs, and needs no cgo. Buffers
// are device-local, and reached from the host only through a staging ring, even
// on a software device; an integrated GPU imports the host's instead. Commands are submitted in batches to one queue; a second
// only lets large uploads overlap it.
package vulkan

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/internal/bounds"
	"github.com/daphne-lite/daphne-lite/alloc/internal/staging"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan/internal/vk"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// Options configure a [Descriptor].
type Options struct {
	// Validate turns on the Khronos validation layers, with their
	// synchronisation checks, and makes each of their messages an error.
	// Setting the environment variable DAPHNE_VULKAN_VALIDATE to 1 does too.
	Validate bool

	// Minimal lowers the device's limits to the least that Vulkan promises,
	// with no float64, no access to bytes and no shuffles, to test code for small devices.
	Minimal bool

	// Unified has the device work on the host's memory where it lies, if its driver can. An integrated
	// GPU does so anyway. The environment variable DAPHNE_VULKAN_UNIFIED is 1 for all to, or 0 for none by itself.
	Unified bool
}

// A Descriptor is an open GPU. It implements [alloc.Launcher], [alloc.Unloader], [alloc.Repeater],
// [alloc.Gauge] and [alloc.Importer].
type Descriptor struct {
	info       alloc.Info
	limits     alloc.Limits
	complaints chan string // from validation, which may call from any thread

	// Loads compile without mu. They hold this for reading, which keeps Close away.
	loading sync.RWMutex

	mu       sync.Mutex
	kernels  bounds.KernelTable[*kernel]
	buffers  bounds.BufferTable
	instance *vk.Instance
	device   *vk.Device
	queue    *vk.Queue
	transfers
}

func describe(ordinal int, a *vk.Adapter) alloc.Info {
	return alloc.Info{
		Name: fmt.Sprintf("vulkan:%d", ordinal), Model: a.Name, Memory: a.Memory,
		MaxAlloc: a.MaxAlloc - alloc.Alignment, Software: a.Software,
	}
}

// List describes the usable devices in the order of their ordinals, real GPUs
// first. The error says why there are none, or why others cannot be used.
func List() ([]alloc.Info, error) {
	instance, err := vk.NewInstance(nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", alloc.ErrNoDevice, err)
	}
	defer instance.Close()
	var list []alloc.Info
	var errs []error
	adapters := instance.Adapters()
	for i := range max(len(adapters), 1) {
		if a, err := choose(adapters, i); err != nil {
			errs = append(errs, err)
		} else {
			list = append(list, describe(i, a))
		}
	}
	return list, errors.Join(errs...)
}

func choose(adapters []*vk.Adapter, ordinal int) (*vk.Adapter, error) {
	if ordinal < 0 || ordinal >= len(adapters) {
		return nil, fmt.Errorf("%w: the drivers have %d", alloc.ErrNoDevice, len(adapters))
	}
	a := adapters[ordinal]
	if a.Unfit != nil {
		return nil, fmt.Errorf("%w: %s: %w", alloc.ErrNoDevice, a.Name, a.Unfit)
	}
	return a, nil
}

// Open opens a device. If there is no usable one of that ordinal, the error
// wraps [alloc.ErrNoDevice].
func Open(ordinal int, options Options) (*Descriptor, error) {
	d := &Descriptor{complaints: make(chan string, 1), kernels: bounds.KernelTable[*kernel]{}}
	if err := d.open(ordinal, options); err != nil {
		d.destroy()
		return nil, fmt.Errorf("vulkan:%d: %w", ordinal, err)
	}
	return d, nil
}

func (d *Descriptor) open(ordinal int, options Options) (err error) {
	var report func(string)
	if options.Validate || os.Getenv("DAPHNE_VULKAN_VALIDATE") == "1" {
		complaints := d.complaints // the callback lives for ever, so it must not hold d
		report = func(message string) {
			select {
			case complaints <- message:
			default:
			}
		}
	}
	if d.instance, err = vk.NewInstance(report); err != nil {
		return fmt.Errorf("%w: %w", alloc.ErrNoDevice, err)
	}
	a, err := choose(d.instance.Adapters(), ordinal)
	if err != nil {
		return err
	}
	if options.Minimal {
		a.Float64 = false
		a.ByteAccess = false
		a.Subgroup = 1
		a.MaxAlloc = 1 << 30
		a.PushBytes = 128
		a.SharedBytes = 16 << 10
		a.Threads = 128
		a.Groups = 65535
	}
	if crossing {
		a.Driver = alloc.Metal
	}
	d.info = describe(ordinal, a)
	d.limits = alloc.Limits{
		Dialect: alloc.SPIRV, Float64: a.Float64, ByteAccess: a.ByteAccess, Threads: a.Threads, Groups: a.Groups,
		Args: a.PushBytes / 8, SharedBytes: a.SharedBytes, Subgroup: a.Subgroup, Driver: a.Driver,
		Units: intmath.Clamp(a.Memory>>28, 4, 128), // core Vulkan does not tell; memory is a fair proxy
	}
	if d.device, err = d.instance.Open(a); err != nil {
		return err
	}
	d.info.Unified = options.wantsUnified(a) && d.device.CanImport()
	d.ring = staging.New(ringQueue{d}, staging.SlotBytes)
	if d.queue, err = d.device.NewQueue(); err != nil {
		return err
	}
	// A software device gains nothing by the second queue, but lets tests reach it.
	if a.HasCopier() || a.Software && !options.Minimal {
		d.ahead, err = d.device.NewCopier()
	}
	return err
}

func (d *Descriptor) destroy(buffers ...*alloc.Buffer) {
	for _, q := range [...]*vk.Queue{d.queue, d.ahead} {
		if q != nil {
			q.Close()
		}
	}
	for _, b := range buffers {
		d.device.Free(b.Handle.(*vk.Buffer))
	}
	for _, b := range [...]*vk.Buffer{d.pinned, d.mirror} {
		if b != nil {
			d.device.Free(b)
		}
	}
	for k := range d.kernels {
		d.device.FreePipeline(k.pipeline)
	}
	clear(d.kernels)
	if d.byRows != 0 {
		d.device.FreePipeline(d.byRows)
	}
	if d.device != nil {
		d.device.Close()
	}
	if d.instance != nil {
		d.instance.Close()
	}
}

// do calls f under the lock, and adds what validation made of it.
func (d *Descriptor) do(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.buffers.Open(); err != nil {
		return err
	}
	return d.validated(f())
}

func (d *Descriptor) validated(err error) error {
	select {
	case message := <-d.complaints:
		return errors.Join(err, errors.New("validation: "+message))
	default:
		return err
	}
}

// Info implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Info() alloc.Info { return d.info }

// Limits implements [alloc.Launcher].
func (d *Descriptor) Limits() alloc.Limits { return d.limits }

// Alloc implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Alloc(n int) (b *alloc.Buffer, err error) {
	err = d.do(func() error {
		if err := d.buffers.Admit(n, d.info); err != nil {
			return err
		}
		// Vulkan promises no alignment of the address, so leave room to find one.
		buffer, err := d.device.NewBuffer(n+alloc.Alignment, vk.Working)
		if err == nil {
			b = d.buffers.Add(&alloc.Buffer{Addr: buffer.Addr + -buffer.Addr%alloc.Alignment, Size: n, Handle: buffer})
		}
		return err
	})
	return b, err
}

// FreeBytes implements [alloc.Gauge]. It needs the extension VK_EXT_memory_budget.
func (d *Descriptor) FreeBytes() (free int, err error) {
	err = d.do(func() error {
		free, err = d.device.FreeBytes()
		return err
	})
	return free, err
}

// Free implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Free(b *alloc.Buffer) error {
	return d.do(func() error {
		if err := d.buffers.Remove(b); err != nil {
			return err
		}
		defer d.device.Free(b.Handle.(*vk.Buffer))
		return d.wait()
	})
}

// Wait implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Wait() error { return d.do(d.wait) }

func (d *Descriptor) wait() error {
	batch, err := d.queue.Submit()
	if err != nil {
		return err
	}
	return d.queue.Wait(batch)
}

const (
	fullBatch = 48   // commands
	longRun   = 1024 // groups, which take longer than a submission does
)

// pace submits the open batch if it is full, or if it holds long work for which
// the device is waiting. Long work also goes in short batches, because a
// desktop's watchdog times each one.
func (d *Descriptor) pace(long bool) (err error) {
	if n := d.queue.Recorded(); n >= fullBatch || long && (n >= fullBatch/8 || d.queue.Idle()) {
		_, err = d.queue.Submit()
	}
	return err
}

// Close implements [alloc.IAllocationDescriptor].
func (d *Descriptor) Close() error {
	d.loading.Lock()
	defer d.loading.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	buffers, open := d.buffers.Close()
	if !open {
		return nil
	}
	err := d.wait()
	d.destroy(buffers...)
	return d.validated(err)
}
