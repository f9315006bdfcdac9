package alloc

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A segment goes back to the driver when nothing has used it for idleTicks ticks. That
// is long enough for a loop to come round, and asking the driver again costs little
// beside the work of a loop that takes longer.
const (
	idleTick  = time.Second
	idleTicks = 6
)

// An idleClock ticks for as long as its context has memory to give back. Between
// ticks there is a timer, and no goroutine.
type idleClock struct {
	busy sync.Mutex // held during a tick, and taken before any other lock

	// The context's lock guards the rest.
	ticks int
	timer *time.Timer // or nil, if there is nothing to wait for
	err   error       // of a tick, kept for the next Trim or Close to return

	// Go keeps a stopped timer for a while. It reaches the context only through
	// this pointer, which stopping clears, so that it keeps nothing alive.
	target *atomic.Pointer[Context]
}

// watchIdle makes sure that a tick is to come. The context is locked.
func (c *Context) watchIdle() {
	if c.idle.timer != nil || c.closed {
		return
	}
	target := new(atomic.Pointer[Context])
	target.Store(c)
	c.idle.target = target
	c.idle.timer = time.AfterFunc(idleTick, func() {
		if c := target.Load(); c != nil {
			c.tick()
		}
	})
}

// stop cancels the next tick. The context is locked.
func (k *idleClock) stop() {
	if k.timer != nil {
		k.timer.Stop()
		k.target.Store(nil)
		k.timer = nil
	}
}

// takeError returns what has failed in ticks since it was last called.
func (k *idleClock) takeError() error {
	err := k.err
	k.err = nil
	return err
}

func (c *Context) tick() {
	c.idle.busy.Lock()
	defer c.idle.busy.Unlock()
	c.compact(idleTicks)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle.timer = nil
	if c.closed {
		return
	}
	c.idle.ticks++
	idle, more := c.pool.shedIdle(c.idle.ticks - idleTicks)
	for _, buffer := range idle {
		c.idle.err = cmp.Or(c.idle.err, c.free(buffer))
	}
	if more || len(c.wasteful) > 0 {
		c.watchIdle()
	}
}

// Trim gives the driver back the memory that c has cached, and that which only
// the dead parents of small slices occupy. It evicts nothing. A context does the
// same by itself with memory that has been idle for some seconds.
func (c *Context) Trim() error {
	var onDisk error
	if c.disk != nil {
		onDisk = c.disk.Trim()
	}
	c.compact(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(onDisk, c.idle.takeError(), c.shrinkTo(0))
}
