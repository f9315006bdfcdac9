//go:build !spirvcross

package vulkan

import "github.com/daphne-lite/daphne-lite/alloc"

// crossing says whether kernels go through SPIRV-Cross, as they do in some tests; see cross.go.
const crossing = false

func cross(p alloc.Program) (alloc.Program, error) { return p, nil }
