package alloc

import (
	"errors"
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// This file moves memory between a context's driver, its pool and its users.

// A shortage is the error of an allocation that may succeed after [relieve],
// which cannot run where the allocation did because it locks other objects.
type shortage struct {
	context *Context
	bytes   int
	routine bool // memory is not short, but tidying up may save asking the driver for more
}

func (s *shortage) Unwrap() error { return ErrNoMemory }

func (s *shortage) Error() string {
	return fmt.Sprintf("%s: allocate %s: %v", s.context.info.Name, bytesize.Format(s.bytes), ErrNoMemory)
}

// An urgency says whether an allocation may be refused with a routine shortage.
type urgency bool

const (
	canWait urgency = false // the caller will relieve the shortage, and try again
	urgent  urgency = true
)

// take returns a block of at least n bytes, from the pool or from the driver.
func (c *Context) take(n int, u urgency) (*block, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.takeLocked(n, u)
}

func (c *Context) takeLocked(n int, u urgency) (*block, error) {
	if c.closed {
		return nil, fmt.Errorf("%s: %w", c.info.Name, ErrClosed)
	}
	if n > c.largest() { // which also keeps the rounding from overflowing
		return nil, &shortage{context: c, bytes: n}
	}
	n = intmath.RoundUp(n, blockStep)
	b := c.pool.take(n, false)
	if b != nil {
		c.counters.PoolHits++
	} else {
		var err error
		if b, err = c.grow(n, u); err != nil {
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

func (c *Context) isCollectionDue() bool {
	return c.options.Collect != nil && c.counters.LiveBytes > c.collectAt
}

// grow takes a block from a new segment, and sheds cached ones to pay for it.
func (c *Context) grow(n int, u urgency) (*block, error) {
	if n > c.largest() {
		return nil, &shortage{context: c, bytes: n}
	}
	if u == canWait && (c.isCollectionDue() || len(c.wasteful) > 0) {
		return nil, &shortage{context: c, bytes: n, routine: true}
	}
	// The pool may hold an eighth more than has ever been in use at once.
	peak := max(c.peakLive, c.counters.LiveBytes+n)
	allowed := min(peak+peak/8+2*c.pool.segment, c.options.Budget)
	roomy := min(c.pool.segmentSize(n), c.largest())
	if err := c.shrinkTo(allowed - roomy); err != nil {
		return nil, err
	}
	for _, size := range [...]int{roomy, n} {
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
		if err := c.shrinkTo(0); err != nil {
			return nil, err
		}
	}
	if b := c.pool.take(n, true); b != nil {
		c.counters.PoolHits++
		return b, nil
	}
	return nil, &shortage{context: c, bytes: n}
}

// shrinkTo frees unused segments until at most limit bytes are held.
func (c *Context) shrinkTo(limit int) error {
	for c.counters.HeldBytes > limit {
		buffer := c.pool.shed()
		if buffer == nil {
			break
		}
		if err := c.free(buffer); err != nil {
			return err
		}
	}
	return nil
}

// free gives the driver a segment that the pool has shed.
func (c *Context) free(buffer *Buffer) error {
	c.counters.HeldBytes -= buffer.Size
	if err := errors.Join(c.union.Load().forget(buffer), c.device.Free(buffer)); err != nil {
		return fmt.Errorf("%s: free memory: %w", c.info.Name, err)
	}
	return nil
}

// give returns a block to the pool.
func (c *Context) give(b *block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.giveLocked(b)
}

func (c *Context) giveLocked(b *block) {
	c.counters.LiveBytes -= b.size
	merged := c.pool.give(b)
	if merged.isSegment() {
		merged.idleSince = c.idle.ticks
		c.watchIdle()
	}
	if c.closed && (c.info.Host || c.isDisk) {
		_ = c.windDown() // nobody is left to hear of a failure to unmap
	}
}
