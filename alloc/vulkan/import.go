package vulkan

import (
	"fmt"
	"os"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/alloc/vulkan/internal/vk"
)

// wantsUnified reports whether a device is to work on the host's memory, if its driver can.
func (o Options) wantsUnified(a *vk.Adapter) bool {
	switch os.Getenv("DAPHNE_VULKAN_UNIFIED") {
	case "0":
		return o.Unified
	case "1":
		return true
	default:
		return o.Unified || a.Integrated
	}
}

// Import implements [alloc.Importer]. It needs the extension VK_EXT_external_memory_host.
func (d *Descriptor) Import(memory []byte) (b *alloc.Buffer, err error) {
	err = d.do(func() error {
		if err := d.buffers.Admit(len(memory), d.info); err != nil {
			return err
		}
		buffer, err := d.device.Import(memory)
		if err != nil {
			return err
		}
		if buffer.Addr%alloc.Alignment != 0 {
			d.device.Free(buffer)
			return fmt.Errorf("import memory: its address on the device is not aligned: %w", alloc.ErrRange)
		}
		b = d.buffers.Add(&alloc.Buffer{Addr: buffer.Addr, Size: len(memory), Handle: buffer})
		return nil
	})
	return b, err
}
