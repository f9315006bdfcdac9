package vk

import (
	"errors"
	"os"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// hostMemory is the extension by which a device works on memory that the host has allocated.
const hostMemory = "VK_EXT_external_memory_host"

// CanImport reports whether the device takes whole pages of the host's memory.
func (d *Device) CanImport() bool { return d.pointerProperties != 0 }

// enableImports finds what importing needs, on a device that has the extension.
func (in *Instance) enableImports(d *Device) {
	limits := &physicalDeviceExternalMemoryHostPropertiesEXT{head: head{sType: structureTypePhysicalDeviceExternalMemoryHostPropertiesEXT}}
	all := &physicalDeviceProperties2{head: head{structureTypePhysicalDeviceProperties2, unsafe.Pointer(limits)}}
	in.properties2.Call(d.adapter.handle, uintptr(unsafe.Pointer(all)))
	if limits.minImportedHostPointerAlignment <= uint64(os.Getpagesize()) {
		d.pointerProperties = in.extension("vkGetMemoryHostPointerPropertiesEXT")
	}
}

// Import returns a buffer that is the given memory, and the rest of its last page.
func (d *Device) Import(memory []byte) (*Buffer, error) {
	const kind = externalMemoryHandleTypeHostAllocationBitEXT
	first, size := unsafe.Pointer(unsafe.SliceData(memory)), intmath.RoundUp(len(memory), os.Getpagesize())
	if !d.CanImport() || uintptr(first)%uintptr(os.Getpagesize()) != 0 {
		return nil, errors.New("import memory: the driver cannot, or it does not start a page")
	}
	allowed := &memoryHostPointerPropertiesEXT{head: head{sType: structureTypeMemoryHostPointerPropertiesEXT}}
	if err := check("import memory", d.pointerProperties.Call(d.handle, kind, uintptr(first), uintptr(unsafe.Pointer(allowed)))); err != nil {
		return nil, err
	}
	external := &externalMemoryBufferCreateInfo{head: head{sType: structureTypeExternalMemoryBufferCreateInfo}, handleTypes: kind}
	return d.newBuffer(size, Working, unsafe.Pointer(external), func(b *Buffer, needs memoryRequirements) error {
		memoryType := d.adapter.memoryType(needs.memoryTypeBits&allowed.memoryTypeBits, memoryPropertyHostCoherentBit)
		if memoryType < 0 || needs.size > uint64(size) {
			return errors.New("import memory: the driver has no coherent buffer that fits it")
		}
		pointer := &importMemoryHostPointerInfoEXT{head: head{sType: structureTypeImportMemoryHostPointerInfoEXT}, handleType: kind, pHostPointer: first}
		return d.bind(b, uint64(size), memoryType, unsafe.Pointer(pointer))
	})
}
