// Package load gives a kernel to a device in the dialect that it speaks.
package load

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/ptx"
	"github.com/daphne-lite/daphne-lite/internal/kir/spirv"
)

// A native device takes kernels untranslated.
type native interface {
	LoadIR(k *kir.Kernel) (alloc.Kernel, error)
}

// Kernel translates k and loads it on device.
func Kernel(device alloc.Launcher, k *kir.Kernel) (alloc.Kernel, error) {
	if d, ok := device.(native); ok {
		return d.LoadIR(k)
	}
	p := alloc.Program{Entry: k.Name, Threads: k.Threads, Args: k.Args}
	switch dialect := device.Limits().Dialect; dialect {
	case alloc.PTX:
		p.Code, p.SharedBytes = ptx.Emit(k), k.SharedBytes()
	case alloc.SPIRV:
		p.Code = spirv.Emit(k)
	default:
		return nil, fmt.Errorf("load kernel %s: no emitter for the dialect %q", k.Name, dialect)
	}
	return device.Load(p)
}
