package cuda

import "github.com/daphne-lite/daphne-lite/alloc"

// A driver is one GPU's primary context with one stream, and a fence for each
// slot of the staging ring. Calls come one at a time unless they say otherwise,
// each on a locked thread after enter. Addresses are unified: pinned memory has one too.
type driver interface {
	// enter makes the context current on the calling thread.
	enter() error
	stream() uintptr
	close() error

	alloc(n int) (uint64, error)
	free(addr uint64) error
	freeBytes() (int, error)
	pin(n int) ([]byte, error)

	copy(dst, src uint64, n int) error
	copyRows(stream uintptr, dst uint64, dstPitch int, src uint64, srcPitch int, e alloc.Extent) error
	// copyAhead copies beside the queued work, which must not use dst. Later work waits for it.
	copyAhead(stream uintptr, dst, src uint64, n int) error
	mark(slot int) error
	await(slot int) error
	wait() error

	// load sets the module and the function of k. After an error, the module may
	// still be set. It may run beside any call but close, and so may unload.
	load(k *kernel, ptx, entry string) error
	unload(k *kernel) error
	launch(k *kernel, groups int, args []uint64) error
	// record returns a graph of what the function launches.
	record(stream uintptr, launch func() error) (graph, error)
}

// maxArgs keeps a launch within half of the 4 KiB that all drivers allow.
const maxArgs = 256
