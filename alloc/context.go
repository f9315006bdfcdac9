package alloc

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/internal/parallel"
)

// Options configure a [Context].
type Options struct {
	// Budget is the most bytes to hold from the driver at once. Zero means
	// all of the device's memory.
	Budget int

	// Spill is the host context that takes the only copies of cells when a
	// device runs out of memory or is closed. Without it they stay, or are lost.
	Spill *Context

	// Swap lets a host context evict as a device does. Cells that have no other copy
	// go to temporary files, which never outlive the process.
	Swap bool

	// FixedPitch keeps the [Storage.Pitch] of every storage that of its own columns, whenever others are
	// released. A clone of fewer columns is then copied at once, and a view keeps its rows whole.
	// Set it in all the contexts that hold the same storages, or in none.
	FixedPitch bool

	// Threads is the number of threads with which a host may read a file. Zero means one.
	Threads int

	// Collect, if set, is called when memory is short or has doubled. It
	// should release the storages that the program has forgotten.
	Collect func()

	// Observe, if set, is told of each transfer and eviction. It must not
	// call into this package.
	Observe func(Event)
}

// Counters say what a [Context] has done.
type Counters struct {
	BytesIn      int // uploaded to the device
	BytesOut     int // downloaded from it
	Transfers    int // uploads and downloads
	DriverAllocs int
	PoolHits     int // allocations that needed no driver call
	LiveBytes    int // in use now
	MatrixBytes  int // in use now by storages, and not as scratch
	HeldBytes    int // held from the driver now, in use or cached
	PeakBytes    int // the most ever held
	EvictedBytes int

	// Only a host that swaps has these. They include what went to and from its GPUs.
	DiskBytesRead    int // from sources and temporary files
	DiskBytesWritten int // to temporary files
}

// A Context pools the memory of one device and keeps it within a budget.
type Context struct {
	device  IAllocationDescriptor
	info    Info
	options Options
	clock   atomic.Int64 // ticks with each lease, for eviction order
	bounces sync.Pool    // of the buffers through which another device's cells come

	disk   *Context       // to which a host may swap; other contexts have none
	team   *parallel.Team // that reads from that disk
	isDisk bool
	swaps  atomic.Bool

	union atomic.Pointer[union] // to which it belongs, as the host or as the GPU, or nil

	mu        sync.Mutex // taken after any object's lock
	pool      pool
	counters  Counters
	peakLive  int
	collectAt int                // the live bytes past which to call Collect
	residents []*placement       // each knows its index
	wasteful  map[*placement]int // those to compact, with the tick at which each was reported
	idle      idleClock
	closed    bool
}

// collectFloor is the growth in live bytes that is not worth a collection.
const collectFloor = 128 << 20

// NewContext returns a context that owns device.
func NewContext(device IAllocationDescriptor, options Options) *Context {
	info := device.Info()
	if options.Budget <= 0 {
		options.Budget = math.MaxInt / 2
	}
	if info.Memory > 0 {
		options.Budget = min(options.Budget, info.Memory)
	}
	c := &Context{
		device: device, info: info, options: options,
		pool: newPool(options.Budget), collectAt: collectFloor, wasteful: map[*placement]int{},
	}
	if info.Host {
		c.team = new(parallel.Team)
		c.disk = newDiskContext(options, c.team)
		c.swaps.Store(options.Swap)
	} else {
		c.union.Store(unite(device, options.Spill))
	}
	return c
}

func (c *Context) isUnmade() bool { return c == nil || c.device == nil }

// Descriptor returns the device.
func (c *Context) Descriptor() IAllocationDescriptor { return c.device }

// Budget returns the most bytes that c will hold.
func (c *Context) Budget() int { return c.options.Budget }

// Counters returns the counters as they stand.
func (c *Context) Counters() Counters {
	c.mu.Lock()
	counters := c.counters
	c.mu.Unlock()
	if c.disk != nil {
		disk := c.disk.Counters()
		counters.DiskBytesRead, counters.DiskBytesWritten = disk.BytesOut, disk.BytesIn
	}
	return counters
}

// Scratch returns n > 0 bytes of unspecified content that belong to no storage.
// They may be released as soon as the work that uses them is queued.
func (c *Context) Scratch(n int) (Lease, error) {
	if n <= 0 {
		return Lease{}, fmt.Errorf("%s: allocate %d bytes: %w", c.info.Name, n, ErrRange)
	}
	for {
		b, err := c.take(n, canWait)
		if err == nil {
			return c.lendScratch(b)
		}
		if err := relieve(err); err != nil {
			return Lease{}, err
		}
	}
}

func (c *Context) lendScratch(b *block) (Lease, error) {
	if err := c.settleFreed(); err != nil {
		c.give(b)
		return Lease{}, err
	}
	return Lease{Memory: c.memory(b, 0), scratch: b, context: c}, nil
}

func (c *Context) memory(b *block, pitch int) Memory {
	m := Memory{Region: Region{b.buffer, b.offset, pitch}, Addr: b.buffer.Addr + uint64(b.offset)}
	if c.info.Host {
		m.Bytes = b.buffer.Bytes[b.offset:][:b.size:b.size]
	}
	return m
}

// Close releases the device. The storages that use it stay whole: cells that
// only a device holds move to the Spill context first, and a host's memory and
// files are kept until their last user is released. Closing again does nothing.
func (c *Context) Close() error {
	c.idle.busy.Lock() // so that no tick outlives Close
	defer c.idle.busy.Unlock()
	c.mu.Lock()
	wasClosed := c.closed
	c.closed = true
	c.idle.stop()
	c.mu.Unlock()
	if wasClosed {
		return nil
	}
	var err error
	if c.info.Host {
		err = c.disk.Close()
	} else {
		err = errors.Join(c.evictAll(causeClose), c.union.Load().close())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(err, c.idle.takeError(), c.windDown())
}

// windDown releases as much of a closed context as is not in use.
func (c *Context) windDown() error {
	if c.isDisk || c.info.Host && c.counters.LiveBytes > 0 {
		return c.shrinkTo(0)
	}
	if c.info.Host { // a GPU may have to be told of each segment
		if err := c.shrinkTo(0); err != nil {
			return err
		}
	}
	c.counters.HeldBytes = 0
	return c.device.Close()
}
