package gpu

import (
	"cmp"

	"github.com/daphne-lite/daphne-lite/internal/intmath"
)

// This file keeps a slow GPU from being busy for long at a stretch. A desktop resets one
// that does not answer for two seconds, and work that is queued cannot be cancelled.
//
// A long step is paced: its kernels are launched a few groups at a time, and waited for. The
// groups do what they would in one launch, so the results are the same.

// These are in seconds.
const (
	longestLaunch  = 0.25
	longestQueue   = 0.5  // of steps that nobody has waited for
	negligibleStep = 0.05 // on the slowest GPU, for which none is measured
)

// paced reports whether the step of q is so long that its launches must be cut.
func (q *Queue) paced() bool { return q.seconds > longestLaunch }

// launchPaced launches so many groups of a kernel, whose arguments are in e.words, in pieces.
// The first is short enough even if the kernel were all of the step, and the others follow its time.
func (q *Queue) launchPaced(k *kernel, groups int) error {
	const mostGrowth = 4 // since a small piece may have left most of the device idle
	e := q.e
	piece := max(int(float64(groups)*longestLaunch/q.seconds), e.limits.Units/2, 1)
	if groups <= min(piece, e.limits.Groups) { // a wait might take longer than it does
		return cmp.Or(q.Err(), e.launch(k, groups, e.words))
	}
	for first := 0; first < groups; {
		n := min(piece, groups-first, e.limits.Groups)
		e.words[0] = uint64(first)
		took, err := e.timed(func() error { return e.launch(k, n, e.words) })
		if err != nil {
			return err
		}
		if err := q.Err(); err != nil {
			return err
		}
		first += n
		piece = max(int(float64(n)*min(longestLaunch/took.Seconds(), mostGrowth)), 1)
	}
	return nil
}

// multiplyPaced is [Queue.multiplyByLibrary], but hands over a long product in bands of rows, and waits for each.
func (q *Queue) multiplyPaced(p *product) (done bool, err error) {
	if !q.paced() {
		return q.multiplyByLibrary(p)
	}
	share := min(2*float64(p.C.Rows)*float64(p.C.Cols)*float64(p.A.Cols)/q.step.Work, 1)
	bands := intmath.CeilPow2(int(share*q.seconds/longestLaunch) + 1)
	if p.cells != allCells || bands == 1 {
		return q.multiplyByLibrary(p)
	}
	height := intmath.CeilDiv(p.C.Rows, bands)
	for top := 0; top < p.C.Rows; top += height {
		band := *p
		band.C.Rows = min(height, p.C.Rows-top)
		band.A.Rows = band.C.Rows
		band.C.Addr += uint64(top * p.C.RowStride)
		band.A.Addr += uint64(top * p.A.RowStride)
		done, err := q.multiplyByLibrary(&band)
		if !done && top == 0 {
			return false, nil
		}
		if !done { // the last band is too small for it
			err = q.multiply(&band)
		}
		if err == nil {
			err = q.e.named(q.e.device.Wait())
		}
		if err == nil {
			err = q.Err()
		}
		if err != nil {
			return true, err
		}
	}
	return true, nil
}

// limitQueue follows the queueing of a step, and waits if the device has been given much to do.
func (e *Executor) limitQueue(seconds float64) error {
	if seconds <= 0 {
		return nil
	}
	e.mu.Lock()
	e.queued += seconds
	full := e.queued > longestQueue
	if full {
		e.queued = 0
	}
	e.mu.Unlock()
	if !full {
		return nil
	}
	return e.named(e.device.Wait())
}
