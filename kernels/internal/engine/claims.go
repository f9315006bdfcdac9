package engine

import (
	"context"
	"errors"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// This file lets several goroutines use one GPU, or a host that swaps. If all could lease at will, their
// leases might fill the budget and leave none of them able to go on. If they went one
// at a time, all would wait while one has a kernel compiled. So each batch first claims
// a part of the budget, in the order of arrival, and those whose claims fit run together.

// attemptWithClaim is attempt on such a device. A batch can find no room in spite of its claim, if
// leases split the free space, so it is tried again alone on an empty device. That
// fails only if other programs or pinned matrices fill it.
func (v *evaluation) attemptWithClaim(s *plan.Step, d *device, b batch, r *runner) (intact bool, err error) {
	intact = true
	attempt := func() (err error) {
		intact, err = v.attempt(s, d, b, r)
		return err
	}
	err = d.withClaim(v.ctx, d.claim(b), attempt)
	if !intact || !errors.Is(err, alloc.ErrNoMemory) {
		return intact, err
	}
	err = d.withClaim(v.ctx, d.context.Budget(), func() error {
		if err := d.context.Purge(); err != nil {
			return err
		}
		return attempt()
	})
	return intact, err
}

// claim returns the bytes to set aside for a batch: its bands, as much again for
// scratch memory that grows with them, and a little for scratch that does not.
func (d *device) claim(b batch) int {
	budget := d.context.Budget()
	bytes := budget / 16
	for _, p := range b.parts {
		bytes = min(bytes+2*(p.band()+rounding), budget)
	}
	return bytes
}

// withClaim calls f once the given bytes of the budget are unclaimed.
func (d *device) withClaim(ctx context.Context, bytes int, f func() error) error {
	if err := d.claims.Acquire(ctx, int64(bytes)); err != nil {
		return err
	}
	defer d.claims.Release(int64(bytes))
	return f()
}

// awaited reports whether any goroutine is waiting for a claim. Even a claim of nothing has
// to go behind those.
func (d *device) awaited() bool { return !d.claims.TryAcquire(0) }
