package host

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// usableMemory returns what the process can fill without being killed, or 0 if that is
// unknown. It is the least of the machine's memory, the limits of the process's control
// group and of all those above it, and its own, less a tenth for everything else.
func usableMemory() int {
	total := min(memory.TotalMemory(), processLimit())
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return int(total - total/10)
}
