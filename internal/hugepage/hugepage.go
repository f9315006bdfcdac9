// Package hugepage asks the system to back large buffers with huge pages. The first touch
// of such memory then takes one fault where it would take hundreds.
package hugepage

import "unsafe"

// Size is the bytes in a huge page on most systems.
const Size = 2 << 20

// Ask gives the hint for the whole capacity of a buffer that begins on an ordinary page, as
// large ones do. It helps only if the buffer has not been touched.
func Ask[T any](buffer []T) {
	var element T
	size := cap(buffer) * int(unsafe.Sizeof(element))
	if size > Size {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(buffer))), size))
	}
}
