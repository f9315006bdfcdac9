package host

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// installed returns the machine's memory, or 0 if it is unknown.
func installed() int {
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory")
	var kibibytes uint64
	if query.Find() == nil {
		_, _, _ = query.Call(uintptr(unsafe.Pointer(&kibibytes)))
	}
	return int(kibibytes) << 10
}
