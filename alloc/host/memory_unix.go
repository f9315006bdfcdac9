//go:build !windows

package host

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/hugepage"
)

// reserve returns memory that holds n bytes from a multiple of align on.
func reserve(n int) (whole []byte, align int, err error) {
	// Up to one huge page, clearing all of it at the first touch would cost a
	// short program more than it saves.
	align = alloc.Alignment
	if n > hugepage.Size {
		align = hugepage.Size
	}
	whole, err = unix.Mmap(-1, 0, n+align, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil && n > hugepage.Size {
		hugepage.Ask(whole)
	}
	return whole, align, err
}

func release(whole []byte) error { return unix.Munmap(whole) }

// processLimit returns the most data that the system lets this process have.
func processLimit() uint64 {
	var data unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &data) != nil {
		return math.MaxUint64
	}
	return data.Cur
}
