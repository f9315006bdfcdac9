package alloc

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// Options configure a [Context].
type Options struct {
	// Budget is the most bytes to hold from the driver at once. Zero means
	// all of the device's memory.
	Budget int

	// Spill is the host context that takes the only copies of cells when a
	// device runs out of memory or is closed. Without it they stay, or are lost.
	Spill *Context

	// Collect, if set, is called when memory is short or has doubled. It
	// should release the storages that the program has forgotten.
	Collect func()

	// Observe, if set, is told of each transfer and eviction. It must not
	// call into this package.
	Observe func(Event)
}

// An Event is one transfer or eviction.
type Event struct {
	Kind     string // "upload", "download" or "evict"
	Cause    string // "read", "copy on write", "eviction", "fragmentation", "constant" or "close"
	Device   string
	Range    Range // of the storage that first held the cells
	Bytes    int
	Start    time.Time
	Duration time.Duration // as the host saw it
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
}

// A Context pools the memory of one device and keeps it within a budget.
type Context struct {
	device  IAllocationDescriptor
	info    Info
	options Options
	clock   atomic.Int64 // ticks with each lease, for eviction order

	mu        sync.Mutex // taken after any object's lock
	pool      pool
	counters  Counters
	peakLive  int
	collectAt int          // the live bytes past which to call Collect
	residents []*placement // each knows its index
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
	return &Context{device: device, info: info, options: options, pool: newPool(options.Budget), collectAt: collectFloor}
}

// Descriptor returns the device.
func (c *Context) Descriptor() IAllocationDescriptor { return c.device }

// Budget returns the most bytes that c will hold.
func (c *Context) Budget() int { return c.options.Budget }

// Counters returns the counters as they stand.
func (c *Context) Counters() Counters {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counters
}

// Scratch returns n > 0 bytes of unspecified content that belong to no storage.
// They may be released as soon as the work that uses them is queued.
func (c *Context) Scratch(n int) (Lease, error) {
	for {
		b, err := c.take(n)
		if err == nil {
			return Lease{Memory: c.memory(b, 0), scratch: b, context: c}, nil
		}
		if err := relieve(err); err != nil {
			return Lease{}, err
		}
	}
}

func (c *Context) memory(b *block, pitch int) Memory {
	m := Memory{Region: Region{b.buffer, b.offset, pitch}, Addr: b.buffer.Addr + uint64(b.offset)}
	if c.info.Host {
		m.Bytes = b.buffer.Bytes[b.offset:][:b.size:b.size]
	}
	return m
}

// A shortage is the error of an allocation that may succeed after [relieve],
// which cannot run where the allocation did because it locks other objects.
type shortage struct {
	context *Context
	bytes   int
	routine bool // memory is not short, but a collection is due
}

func (s *shortage) Unwrap() error { return ErrNoMemory }

func (s *shortage) Error() string {
	return fmt.Sprintf("%s: allocate %s: %v", s.context.info.Name, bytesize.Format(s.bytes), ErrNoMemory)
}

// take returns a block of at least n bytes, from the pool or from the driver.
func (c *Context) take(n int) (*block, error) {
	n = intmath.RoundUp(n, blockStep)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fmt.Errorf("%s: %w", c.info.Name, ErrClosed)
	}
	b := c.pool.take(n, false)
	if b != nil {
		c.counters.PoolHits++
	} else {
		var err error
		if b, err = c.grow(n); err != nil {
			return nil, err
		}
	}
	c.counters.LiveBytes += b.size
	c.peakLive = max(c.peakLive, c.counters.LiveBytes)
	return b, nil
}

// largest returns the size of the largest block that c could ever give.
func (c *Context) largest() int {
	if c.info.MaxAlloc > 0 {
		return min(c.info.MaxAlloc, c.options.Budget)
	}
	return c.options.Budget
}

// grow takes a block from a new segment, and sheds cached ones to pay for it.
func (c *Context) grow(n int) (*block, error) {
	if n > c.largest() {
		return nil, &shortage{context: c, bytes: n}
	}
	if c.options.Collect != nil && c.counters.LiveBytes > c.collectAt {
		return nil, &shortage{context: c, bytes: n, routine: true}
	}
	size := min(c.pool.segmentSize(n), c.largest())
	peak := max(c.peakLive, c.counters.LiveBytes+n)
	if err := c.trim(min(peak+peak/8+2*c.pool.segment, c.options.Budget) - size); err != nil {
		return nil, err
	}
	for _, size := range [...]int{size, n} {
		if c.counters.HeldBytes+size > c.options.Budget {
			continue
		}
		buffer, err := c.device.Alloc(size)
		if err == nil {
			c.counters.DriverAllocs++
			c.counters.HeldBytes += size
			c.counters.PeakBytes = max(c.counters.PeakBytes, c.counters.HeldBytes)
			return c.pool.adopt(buffer, n), nil
		}
		if !errors.Is(err, ErrNoMemory) {
			return nil, fmt.Errorf("%s: allocate %s: %w", c.info.Name, bytesize.Format(size), err)
		}
		if err := c.trim(0); err != nil {
			return nil, err
		}
	}
	if b := c.pool.take(n, true); b != nil {
		c.counters.PoolHits++
		return b, nil
	}
	return nil, &shortage{context: c, bytes: n}
}

// trim frees unused segments until at most limit bytes are held.
func (c *Context) trim(limit int) error {
	for c.counters.HeldBytes > limit {
		buffer := c.pool.shed()
		if buffer == nil {
			break
		}
		c.counters.HeldBytes -= buffer.Size
		if err := c.device.Free(buffer); err != nil {
			return fmt.Errorf("%s: free memory: %w", c.info.Name, err)
		}
	}
	return nil
}

func (c *Context) give(b *block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counters.LiveBytes -= b.size
	c.pool.give(b)
	if c.closed && c.info.Host {
		_ = c.wind() // nobody is left to hear of a failure to unmap
	}
}

// wind releases as much of a closed context as is not in use.
func (c *Context) wind() error {
	if c.info.Host && c.counters.LiveBytes > 0 {
		return c.trim(0)
	}
	c.counters.HeldBytes = 0
	return c.device.Close()
}

// Close releases the device. The storages that use it stay whole: cells that
// only a device holds move to the Spill context first, and host memory is kept
// until its last user is released. Closing again does nothing.
func (c *Context) Close() error {
	err := c.evictAll(causeClose)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	return errors.Join(err, c.wind())
}

// record counts an event that began at start.
func (c *Context) record(kind, cause string, r Range, bytes int, start time.Time) {
	c.mu.Lock()
	switch kind {
	case kindUpload:
		c.counters.BytesIn += bytes
		c.counters.Transfers++
	case kindDownload:
		c.counters.BytesOut += bytes
		c.counters.Transfers++
	case kindEvict:
		c.counters.EvictedBytes += bytes
	}
	c.mu.Unlock()
	if c.options.Observe != nil {
		c.options.Observe(Event{kind, cause, c.info.Name, r, bytes, start, time.Since(start)})
	}
}

// The values of [Event.Kind] and [Event.Cause].
const (
	kindUpload   = "upload"
	kindDownload = "download"
	kindEvict    = "evict"

	causeRead          = "read"
	causeUnshare       = "copy on write"
	causeEviction      = "eviction"
	causeFragmentation = "fragmentation"
	causeConstant      = "constant"
	causeClose         = "close"
)
