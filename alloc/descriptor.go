package alloc

import "errors"

var (
	// ErrNoMemory is wrapped by the error of an allocation that does not fit.
	ErrNoMemory = errors.New("out of memory")

	// ErrNoDevice is wrapped by the error of a backend that finds no usable
	// driver or device.
	ErrNoDevice = errors.New("device not available")

	// ErrClosed is wrapped by the error of any use after Close.
	ErrClosed = errors.New("use after Close")

	// ErrRange is wrapped by the error for a size, position or range that is
	// out of bounds.
	ErrRange = errors.New("out of range")

	// ErrLost is wrapped by the error of a read of cells whose only copy was
	// lost to a failure, and by the errors of a device that has lost its memory.
	ErrLost = errors.New("the values were lost")
)

// Alignment is the number of bytes to which every [Buffer] is aligned.
const Alignment = 256

// An IAllocationDescriptor supplies one device's raw memory and moves bytes
// to, from and within it. Reuse is the job of [Context], and knowing which
// copy is current that of [Storage]. Package alloctest checks this contract.
//
// A descriptor has one queue: transfers and kernels take effect in the order
// of their calls, but only Download and Wait need wait for them. The failure
// of queued work may surface in any later call. After a failed transfer, only
// its destination is undefined. All methods are safe for concurrent use.
type IAllocationDescriptor interface {
	// Info describes the device. The answer never changes.
	Info() Info

	// Alloc returns n > 0 bytes of unspecified content, which the caller
	// must free. On a full device, or past Info().MaxAlloc, the error wraps
	// [ErrNoMemory].
	Alloc(n int) (*Buffer, error)

	// Free gives b back. Queued work that uses b still completes.
	Free(b *Buffer) error

	// Upload copies rows that start pitch bytes apart in src to dst. The
	// caller may reuse src on return.
	Upload(dst Region, src []byte, pitch int, e Extent) error

	// Download copies src to rows that start pitch bytes apart in dst, and
	// returns when they are there. It spares the bytes between the rows.
	Download(dst []byte, pitch int, src Region, e Extent) error

	// Copy copies between two regions of the device that share no byte.
	Copy(dst, src Region, e Extent) error

	// Wait returns when all queued work is done.
	Wait() error

	// Close waits, then releases the device and every buffer not yet freed.
	// Closing again does nothing; other calls then fail with [ErrClosed].
	Close() error
}

// Info describes a device.
type Info struct {
	Name     string // "host", "cuda:0", "vulkan:1"
	Model    string // the maker's name for it
	Memory   int    // bytes in all, or 0 if unknown
	MaxAlloc int    // bytes in the largest buffer, or 0 if only Memory limits it
	Host     bool   // whether its buffers are host memory, with Bytes set
	Software bool   // whether it is a GPU emulated on the CPU
	Unified  bool   // whether it is an open [Importer] that had better work on the host's memory than on copies
}

// A Buffer is one allocation from a driver. Only its descriptor sets the fields.
type Buffer struct {
	Addr   uint64 // of the first byte, as the device's kernels see it
	Size   int    // in bytes
	Bytes  []byte // the memory itself, on the host only
	Handle any    // private to the descriptor
}

// A Region locates rows of bytes in a buffer.
type Region struct {
	Buffer *Buffer
	Offset int // bytes before the first row
	Pitch  int // bytes from the start of a row to the start of the next
}

// An Extent is the size of a transfer. With more than one row, no pitch may be
// less than Width. An empty extent moves nothing.
type Extent struct {
	Width int // bytes in a row
	Rows  int
}

// Bytes returns the number of bytes that a transfer of e moves.
func (e Extent) Bytes() int { return e.Width * e.Rows }

// Fits reports whether rows of e that start pitch apart, from offset on, lie
// within size bytes. Descriptors use it to refuse transfers with [ErrRange].
func (e Extent) Fits(size, offset, pitch int) bool {
	if e.Width < 0 || e.Rows < 0 || offset < 0 {
		return false
	}
	if e.Width == 0 || e.Rows == 0 {
		return true
	}
	room := size - offset - e.Width
	return room >= 0 && (e.Rows == 1 || pitch >= e.Width && room/pitch >= e.Rows-1)
}

// A Launcher is a descriptor whose queue also runs kernels.
//
// A kernel takes a list of 64-bit words: addresses, sizes and the bits of
// scalars. In PTX each is one .u64 parameter. In SPIR-V they are consecutive
// push constants, and addresses point into the PhysicalStorageBuffer class.
type Launcher interface {
	IAllocationDescriptor

	// Limits says what kernels may assume. The answer never changes.
	Limits() Limits

	// Load compiles a program. The kernel lives until the device is closed, or
	// an [Unloader] frees it. Other calls should not have to wait meanwhile.
	Load(p Program) (Kernel, error)

	// Launch queues a one-dimensional grid of 1 to Limits().Groups work
	// groups. The kernel sees all earlier work of the queue, and later work
	// sees its writes. The caller may reuse args on return.
	Launch(k Kernel, groups int, args []uint64) error
}

// A Kernel is a loaded [Program], of use only to the [Launcher] that made it.
type Kernel any

// A Program is the code of one kernel.
type Program struct {
	Code    []byte // in the device's dialect
	Entry   string // the name of the entry point
	Threads int    // in a work group; SPIR-V must declare the same number
	Args    int    // words that each launch passes

	SharedBytes int // of dynamic shared memory, which only PTX has
}

// A Dialect is a language of kernel code.
type Dialect string

// The dialects of the built-in backends.
const (
	PTX   Dialect = "ptx"
	SPIRV Dialect = "spirv"
)

// A Driver names the compiler of a device's SPIR-V, if its ways are known. Kernels for
// the zero value, or for any name but these, count on nothing that Vulkan leaves open.
// PTX leaves none of this open, so its kernels are the same for every name.
type Driver string

// The drivers that get kernels of their own.
const (
	// NVIDIA is that maker's own driver. It rounds float64 quotients and roots correctly,
	// leaves loads and shuffles where they are, and gives threads their lanes in order.
	NVIDIA Driver = "nvidia"

	// Metal is Apple's, by way of MoltenVK. It promises no more than an unknown
	// driver, but is slow at sums and products that must not be contracted.
	Metal Driver = "metal"
)

// Limits says what a [Launcher]'s kernels may assume.
type Limits struct {
	Dialect     Dialect
	Float64     bool // whether float64 arithmetic exists
	Tensor64    bool // whether PTX's float64 mma.m16n8k4 exists, and is as fast as float32 arithmetic
	Threads     int  // most threads in a work group
	Groups      int  // most work groups in a launch
	Args        int  // most argument words
	SharedBytes int  // of shared memory in a work group
	Subgroup    int  // aligned runs of this many threads can shuffle; a power of two, 1 if none can
	Units       int  // multiprocessors, or an estimate
	ByteAccess  bool // whether fewer than 4 bytes can be loaded and stored

	// Driver says what more SPIR-V may count on. Unless it is [NVIDIA], a kernel that shuffles
	// numbers its threads by subgroup and lane, and so its subgroups must be equally wide.
	Driver Driver
}
