package kernels

import (
	"context"

	"github.com/daphne-lite/daphne-lite/internal/sealed"
)

// Sealed is for this module's own interpreter. Other programs cannot call it, and have no need to.
func Sealed(sealed.Key) sealed.Kernels[*Engine, *Expr, *Array] { return sealedKernels{} }

type sealedKernels struct{}

func (sealedKernels) MayFail(x *Expr) bool { return x.inner().MayFail() }

func (sealedKernels) FindOnes(ctx context.Context, e *Engine, x *Expr) (*Array, error) {
	return e.find(ctx, x, true)
}
