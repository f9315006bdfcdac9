package vk

import (
	"math"
	"time"
	"unsafe"
)

// A Queue records commands in batches, and submits each batch as a whole.
// Every command sees the writes of all those before it. Batches are numbered
// from 1, and a timeline semaphore counts those that are done.
type Queue struct {
	*Device
	queue, pool, timeline uintptr
	buffers               [8]uintptr // batch n is recorded in number n % 8
	submitted             uint64
	lastKernel            uint64 // its batch
	recorded              int    // commands in the open batch
	keeping               bool   // whether it is to be submitted more than once
	bound                 Pipeline
	stages                uint32 // that its commands pass through
	awaited               *Queue // whose submitted batches the open one waits for
	between, toHost       memoryBarrier
	done                  uint64
	broken                error // a batch was lost, so nothing after it can be trusted
}

// NewQueue returns the device's one queue that computes.
func (d *Device) NewQueue() (*Queue, error) {
	return d.newQueue(d.adapter.families[0], pipelineStageComputeShaderBit|pipelineStageTransferBit,
		accessShaderReadBit|accessTransferReadBit, accessShaderWriteBit|accessTransferWriteBit)
}

// NewCopier returns a second queue, which only copies. Unless the adapter has a
// copier, the two take turns.
func (d *Device) NewCopier() (*Queue, error) {
	families := d.adapter.families
	return d.newQueue(families[len(families)-1], pipelineStageTransferBit, accessTransferReadBit, accessTransferWriteBit)
}

func (d *Device) newQueue(family, stages, reads, writes uint32) (q *Queue, err error) {
	barrier := head{sType: structureTypeMemoryBarrier}
	q = &Queue{
		Device: d, stages: stages,
		between: memoryBarrier{barrier, writes, writes | reads},
		toHost:  memoryBarrier{barrier, writes, accessHostReadBit},
	}
	d.deviceQueue.Call(d.handle, uintptr(family), 0, uintptr(unsafe.Pointer(&q.queue)))
	q.pool, err = create("create a command pool", d.createPool, d.handle, &commandPoolCreateInfo{
		head{sType: structureTypeCommandPoolCreateInfo}, commandPoolCreateResetCommandBufferBit, family,
	})
	if err == nil {
		info := &commandBufferAllocateInfo{
			head: head{sType: structureTypeCommandBufferAllocateInfo}, commandPool: q.pool, commandBufferCount: uint32(len(q.buffers)),
		}
		err = check("allocate command buffers", d.allocateCommands.Call(d.handle, uintptr(unsafe.Pointer(info)), uintptr(unsafe.Pointer(&q.buffers))))
	}
	if err == nil {
		kind := &semaphoreTypeCreateInfo{head: head{sType: structureTypeSemaphoreTypeCreateInfo}, semaphoreType: semaphoreTypeTimeline}
		q.timeline, err = create("create a semaphore", d.createSemaphore, d.handle,
			&semaphoreCreateInfo{head: head{structureTypeSemaphoreCreateInfo, unsafe.Pointer(kind)}})
	}
	if err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

// Close waits for the submitted batches, and destroys the queue.
func (q *Queue) Close() {
	q.deviceWait.Call(q.handle)
	q.destroySemaphore.Call(q.handle, q.timeline, 0)
	q.destroyPool.Call(q.handle, q.pool, 0)
}

func (q *Queue) open() *uintptr { return &q.buffers[(q.submitted+1)%uint64(len(q.buffers))] }

// command returns the buffer in which to record one more command.
func (q *Queue) command() (uintptr, error) {
	if q.broken != nil {
		return 0, q.broken
	}
	buffer := *q.open()
	if q.recorded == 0 {
		if ring := uint64(len(q.buffers)); q.submitted >= ring {
			if err := q.Wait(q.submitted + 1 - ring); err != nil {
				return 0, err
			}
		}
		info := &commandBufferBeginInfo{head: head{sType: structureTypeCommandBufferBeginInfo}, flags: commandBufferUsageOneTimeSubmitBit}
		if q.keeping {
			info.flags = commandBufferUsageSimultaneousUseBit
		}
		if err := check("begin a batch", q.beginCommands.Call(buffer, uintptr(unsafe.Pointer(info)))); err != nil {
			return 0, err
		}
		q.bound = 0
	}
	q.recorded++
	q.cmdBarrier.Call(buffer, uintptr(q.stages), uintptr(q.stages), 0, 1, uintptr(unsafe.Pointer(&q.between)), 0, 0, 0, 0)
	return buffer, nil
}

// Copy records a copy of rows of width bytes.
func (q *Queue) Copy(dst *Buffer, dstOffset, dstPitch int, src *Buffer, srcOffset, srcPitch, width, rows int) error {
	buffer, err := q.command()
	if err != nil {
		return err
	}
	regions := make([]bufferCopy, rows)
	for i := range regions {
		regions[i] = bufferCopy{srcOffset + i*srcPitch, dstOffset + i*dstPitch, width}
	}
	q.cmdCopy.Call(buffer, src.handle, dst.handle, uintptr(rows), uintptr(unsafe.Pointer(&regions[0])))
	return nil
}

// Dispatch records a run of a kernel.
func (q *Queue) Dispatch(p Pipeline, groups int, args []uint64) error {
	buffer, err := q.command()
	if err != nil {
		return err
	}
	if p != q.bound {
		q.cmdBind.Call(buffer, pipelineBindPointCompute, uintptr(p))
		q.bound = p
	}
	if len(args) > 0 {
		q.cmdPush.Call(buffer, q.layout, shaderStageComputeBit, 0, uintptr(8*len(args)), uintptr(unsafe.Pointer(&args[0])))
	}
	q.cmdDispatch.Call(buffer, uintptr(groups), 1, 1)
	q.lastKernel = q.submitted + 1
	return nil
}

// A Batch is commands that can be submitted many times, until their queue records others. It
// must have been waited for before it is submitted again.
type Batch struct {
	queue  *Queue
	buffer *uintptr
}

// Keep makes one batch of the commands that record adds, which must be at least one. It waits
// for the earlier batches, since a caller could otherwise queue seconds of work.
// Recording fails only on a broken queue, so half a batch never runs.
func (q *Queue) Keep(record func() error) (Batch, error) {
	earlier, err := q.Submit()
	if err != nil {
		return Batch{}, err
	}
	q.keeping = true
	defer func() { q.keeping = false }()
	if err := record(); err != nil {
		return Batch{}, err
	}
	return q.end(), q.Wait(earlier)
}

// Recorded returns the number of commands that are not yet submitted.
func (q *Queue) Recorded() int { return q.recorded }

// Submit starts the open batch, if any, and returns the number of the last one.
func (q *Queue) Submit() (uint64, error) {
	if q.recorded == 0 || q.broken != nil {
		return q.submitted, q.broken
	}
	return q.end().Submit(1)
}

// end ends the recording of the open batch.
func (q *Queue) end() Batch {
	buffer := q.open()
	q.cmdBarrier.Call(*buffer, uintptr(q.stages), pipelineStageHostBit, 0, 1, uintptr(unsafe.Pointer(&q.toHost)), 0, 0, 0, 0)
	q.broken = check("end a batch", q.endCommands.Call(*buffer))
	q.recorded = 0
	return Batch{q, buffer}
}

// Submit has the commands run so many times, and returns the one number that those runs get.
func (b Batch) Submit(times int) (uint64, error) {
	q := b.queue
	signal := &timelineSemaphoreSubmitInfo{
		head: head{sType: structureTypeTimelineSemaphoreSubmitInfo}, pSignalSemaphoreValues: new(q.submitted + 1),
	}
	info := &submitInfo{
		head:               head{structureTypeSubmitInfo, unsafe.Pointer(signal)},
		commandBufferCount: 1, pCommandBuffers: b.buffer, pSignalSemaphores: &q.timeline,
	}
	if other := q.awaited; other != nil {
		signal.waitSemaphoreValueCount, signal.pWaitSemaphoreValues = 1, &other.submitted
		info.waitSemaphoreCount, info.pWaitSemaphores, info.pWaitDstStageMask = 1, &other.timeline, &q.stages
		q.awaited = nil
	}
	// Each run is a submission of its own, which is what a watchdog times. Only the last one signals.
	for left := times; left > 0 && q.broken == nil; left-- {
		if left == 1 {
			signal.signalSemaphoreValueCount, info.signalSemaphoreCount = 1, 1
		}
		q.broken = check("submit", q.submit.Call(q.queue, 1, uintptr(unsafe.Pointer(info)), 0))
	}
	if q.broken == nil {
		q.submitted++
	}
	return q.submitted, q.broken
}

// After submits the open batches of both queues, and makes the commands that q
// records from now on wait for the other's.
func (q *Queue) After(other *Queue) error {
	if _, err := other.Submit(); err != nil {
		return err
	}
	_, err := q.Submit()
	q.awaited = other
	return err
}

// Idle reports whether every submitted batch is done.
func (q *Queue) Idle() bool { return q.isDone(q.submitted) }

// Computing reports whether any kernel is yet to finish.
func (q *Queue) Computing() bool { return !q.isDone(q.lastKernel) }

func (q *Queue) isDone(batch uint64) bool {
	if q.done < batch {
		q.semaphoreValue.Call(q.handle, q.timeline, uintptr(unsafe.Pointer(&q.done)))
	}
	return q.done >= batch
}

// pollingTime is how long [Queue.Wait] keeps its thread awake. A thread that sleeps in
// the driver wakes about a tenth of a millisecond late.
const pollingTime = 2 * time.Millisecond

// Wait returns when the submitted batch of the given number is done.
func (q *Queue) Wait(batch uint64) error {
	if q.broken != nil {
		return q.broken
	}
	if !q.adapter.Software { // whose threads need the core
		for began := time.Now(); time.Since(began) < pollingTime; {
			if q.isDone(batch) {
				return nil
			}
		}
	}
	info := &semaphoreWaitInfo{head: head{sType: structureTypeSemaphoreWaitInfo}, semaphoreCount: 1, pSemaphores: &q.timeline, pValues: &batch}
	q.broken = check("wait", q.waitSemaphores.Call(q.handle, uintptr(unsafe.Pointer(info)), math.MaxUint))
	return q.broken
}
