// Package translate turns a kernel into the dialect that a device speaks.
package translate

import (
	"fmt"

	"github.com/daphne-lite/daphne-lite/internal/kir"
	"github.com/daphne-lite/daphne-lite/internal/kir/ptx"
	"github.com/daphne-lite/daphne-lite/internal/kir/rounded"
	"github.com/daphne-lite/daphne-lite/internal/kir/spirv"
)

// A Program has the fields of alloc.Program, and converts to it. It is declared
// again here because this package may not import alloc.
type Program struct {
	Code        []byte
	Entry       string
	Threads     int
	Args        int
	SharedBytes int
}

// To returns k in the dialect "ptx" or "spirv", for a driver that is named as by alloc.Driver.
func To(dialect, driver string, k *kir.Kernel) (Program, error) {
	p := Program{Entry: k.Name, Threads: k.Threads, Args: k.Args}
	switch dialect {
	case "ptx":
		p.Code = ptx.Emit(k)
		p.SharedBytes = k.SharedBytes()
	case "spirv":
		p.Code = toSPIRV(driver, k)
	default:
		return p, fmt.Errorf("translate kernel %s: no emitter for the dialect %q", k.Name, dialect)
	}
	return p, nil
}

func toSPIRV(driver string, k *kir.Kernel) []byte {
	if driver == "nvidia" {
		return spirv.Emit(k, spirv.Options{Direct: true})
	}
	return spirv.Emit(rounded.Kernel(k), spirv.Options{OnlyFma: driver == "metal"})
}
