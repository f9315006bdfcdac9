package host

import "golang.org/x/sys/unix"

func askForHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only a hint, which some kernels lack
}
