package host

import (
	"math"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// reserve returns memory that holds n bytes from a multiple of align on.
func reserve(n int) (whole []byte, align int, err error) {
	addr, err := windows.VirtualAlloc(0, uintptr(n), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, 0, err
	}
	first := *(**byte)(unsafe.Pointer(&addr)) // the memory is not Go's, so it never moves
	return unsafe.Slice(first, n), alloc.Alignment, nil
}

func release(whole []byte) error {
	return windows.VirtualFree(uintptr(unsafe.Pointer(&whole[0])), 0, windows.MEM_RELEASE)
}

// processLimit returns none. Windows refuses an allocation past its limits, and kills nobody.
func processLimit() uint64 { return math.MaxUint64 }
