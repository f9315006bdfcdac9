package interp

import (
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// This file has the matrices of f32 that are stored in 16 bits. A script's values never
// depend on how a matrix is stored: only storeAs rounds, and an assignment to a part of
// such a matrix first gives it its full width.

func storeAs(c *call) value {
	formats := map[string]op.Type{"f16": op.Float16, "bf16": op.BFloat16, "f32": op.Float32}
	format, known := formats[c.text(1)]
	if !known {
		c.fail(`%s needs "f16", "bf16" or "f32" as its format, not %q`, c.Name, c.text(1))
	}
	if t := c.args[0].Value; t != check.F32 {
		c.fail("%s needs a matrix of f32, not of %v; cast it with as.f32", c.Name, t)
	}
	return c.give(kernels.StoreAs(c.expr(0), format))
}

// isNarrow reports whether m is stored in 16 bits, or will be.
func (m *matrix) isNarrow() bool { return m.expr.StoredAs() != m.expr.Type() }
