package isa

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

func secondCacheBytes() int {
	// number takes 4 bytes or 8, since the system has not kept to one size.
	number := func(name string) int {
		var word [8]byte
		value, _ := unix.SysctlRaw("hw.perflevel0." + name) // the fastest cores
		copy(word[:], value)
		return int(binary.LittleEndian.Uint64(word[:]))
	}
	return number("l2cachesize") / max(number("cpusperl2"), 1)
}
