package alloc

import (
	"errors"
	"sync"
	"sync/atomic"
)

// A GPU that has the host's own memory needs no copies. Its leases are of the host's
// placements, at the addresses that it has for them. So there is one copy of each cell, and
// what remains to be kept is the order: a GPU's lease ends when its work is queued, and the
// host must not touch those cells before that work is done.

// An Importer is a descriptor whose device can work on the host's memory where it lies.
// A [Context] has it do so if its Info().Unified is set.
type Importer interface {
	IAllocationDescriptor

	// Import returns a buffer of the device that is the given memory, which starts at the start of
	// a page, and whose last page is whole. What the host has written there before a call is seen
	// by the work that the call queues. The host sees the device's writes after a Wait.
	// The memory must last until the buffer is freed.
	Import(memory []byte) (*Buffer, error)
}

// A union is a host and the one GPU that works on its memory.
type union struct {
	host   *Context
	device Importer

	// These count the GPU's leases. A placement notes the numbers of its latest.
	ended atomic.Int64
	done  atomic.Int64 // up to which their work is known to be done
	freed atomic.Int64 // the latest of any placement that has been dropped

	mu      sync.Mutex          // taken after any context's lock
	imports map[*Buffer]*Buffer // by the host's segment; nil for one that the device has refused
	closed  bool
}

// unite returns the union of a device and its host, or nil if they can have none.
func unite(descriptor IAllocationDescriptor, host *Context) *union {
	device, ok := descriptor.(Importer)
	if !ok || !device.Info().Unified || host == nil {
		return nil
	}
	u := &union{host: host, device: device, imports: map[*Buffer]*Buffer{}}
	if !host.union.CompareAndSwap(nil, u) {
		return nil
	}
	return u
}

// unitedHost returns the host whose placements the GPU c leases, or nil. One that swaps has
// no room for batches that were cut for a GPU's budget, so that GPU takes copies as any other does.
func (c *Context) unitedHost() *Context {
	if u := c.union.Load(); u != nil && u.host != c && !u.host.Swaps() {
		return u.host
	}
	return nil
}

// reaches reports whether the kernels of c can use p where it lies.
func (c *Context) reaches(p *placement) bool {
	return p.serves(c) || c != nil && p.block != nil && p.context == c.unitedHost()
}

// placeFor is [object.place] for a lease. It also returns the memory of the band as c sees it.
func (o *object) placeFor(c *Context, r Range, mode Mode) (*placement, Memory, error) {
	if host := c.unitedHost(); host != nil && !o.wrapped() {
		p, err := o.place(host, r, mode, canWait)
		if err != nil {
			return nil, Memory{}, err
		}
		if memory, ok := c.union.Load().imported(p); ok {
			return p, memory, nil
		}
	}
	p, err := o.place(c, r, mode, canWait)
	if err != nil {
		return nil, Memory{}, err
	}
	return p, p.memory, nil
}

// imported returns the memory of a host's placement as the GPU sees it, if it can.
func (u *union) imported(p *placement) (Memory, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed || p.context != u.host {
		return Memory{}, false
	}
	segment := p.block.buffer
	buffer, known := u.imports[segment]
	if !known {
		buffer, _ = u.device.Import(segment.Bytes) // without it, the GPU takes a copy
		u.imports[segment] = buffer
	}
	if buffer == nil {
		return Memory{}, false
	}
	return Memory{Region: Region{buffer, p.block.offset, p.memory.Pitch}, Addr: buffer.Addr + uint64(p.block.offset)}, true
}

// forget is called before the host frees a segment. It accepts a nil u.
func (u *union) forget(segment *Buffer) error {
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	buffer := u.imports[segment]
	delete(u.imports, segment)
	if buffer == nil {
		return nil
	}
	// Unlike the device's own memory, this does not last for the sake of queued work.
	return unlessLost(errors.Join(u.device.Wait(), u.device.Free(buffer)))
}

// close is called before the device is closed, which frees the imports. It accepts a nil u.
func (u *union) close() error {
	if u == nil {
		return nil
	}
	err := u.await(u.ended.Load())
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
	clear(u.imports)
	return err
}

// await returns when the work of the GPU's leases up to a number is done.
func (u *union) await(lease int64) error {
	if lease <= u.done.Load() {
		return nil
	}
	ended := u.ended.Load()
	if err := u.device.Wait(); err != nil {
		return err
	}
	raise(&u.done, ended)
	return nil
}

func raise(number *atomic.Int64, to int64) {
	for old := number.Load(); old < to && !number.CompareAndSwap(old, to); old = number.Load() {
		continue
	}
}

// unlessLost drops the error of a device that will touch no memory any more.
func unlessLost(err error) error {
	if errors.Is(err, ErrLost) || errors.Is(err, ErrClosed) {
		return nil
	}
	return err
}

// noteQueued records that a lease of p in c has ended.
func (p *placement) noteQueued(c *Context, writes bool) {
	if c.info.Host || p.context == c {
		return
	}
	p.lastUse = c.union.Load().ended.Add(1)
	if writes {
		p.lastWrite = p.lastUse
	}
}

// isQueued reports whether a GPU may have work on p that it has not done yet.
func (p *placement) isQueued() bool {
	return p.lastUse != 0 && p.lastUse > p.context.union.Load().done.Load()
}

// settle waits for the GPU's work on p, as far as the host must before it reads or writes there.
func (p *placement) settle(mode Mode) error {
	if !p.isQueued() {
		return nil
	}
	u := p.context.union.Load()
	if err := u.await(p.lastWrite); err != nil || mode == Read {
		return err
	}
	return unlessLost(u.await(p.lastUse))
}

// latestFreed returns the number of the latest lease of the GPU that may have used a block
// that is now in the pool of c, or 0.
func (c *Context) latestFreed() int64 {
	if u := c.union.Load(); u != nil && u.host == c {
		return u.freed.Load()
	}
	return 0
}

// settleFreed waits until the host may use any block of the pool of c.
func (c *Context) settleFreed() error {
	if latest := c.latestFreed(); latest != 0 {
		return unlessLost(c.union.Load().await(latest))
	}
	return nil
}
