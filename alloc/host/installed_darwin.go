package host

import "golang.org/x/sys/unix"

// installed returns the machine's memory, or 0 if it is unknown.
func installed() int {
	total, _ := unix.SysctlUint64("hw.memsize")
	return int(total)
}
