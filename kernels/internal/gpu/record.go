package gpu

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/intmath"
	"github.com/daphne-lite/daphne-lite/kernels/internal/plan"
)

// ErrNotRecorded is wrapped by the error of a [Recording] whose steps must be run one by one.
// None of its work has been queued.
var ErrNotRecorded = errors.New("the step cannot be recorded")

// A Recording is the launches of some steps, which can be queued many times. It holds
// their scratch memory until it is closed. Their operands must stay where they are until then.
type Recording struct {
	e        *Executor
	launches []recordedLaunch
	scratch  []alloc.Lease
	checks   bool // whether any may report a fault
}

type recordedLaunch struct {
	kernel *kernel
	groups int
	args   []uint64
	tiny   bool // whether it could be merged with others
}

// Record returns an empty recording, which the caller must close.
func (e *Executor) Record() *Recording { return &Recording{e: e} }

// Close releases the scratch memory. Work that has been queued still completes.
func (r *Recording) Close() {
	for i := range r.scratch {
		r.scratch[i].Release()
	}
}

// Run records what [Executor.Run] would queue.
func (r *Recording) Run(ctx context.Context, s *plan.Step, b *plan.Batch) error {
	return r.Do(ctx, s, pipelineProgram(s, b))
}

// Do records what [Executor.Do] would queue.
func (r *Recording) Do(ctx context.Context, s *plan.Step, program func(*Queue) error) error {
	if s.Unsure && !r.e.strict { // it would have to be waited for
		return ErrNotRecorded
	}
	return r.e.do(ctx, s, r, program)
}

// release ends the lease of scratch memory that the kernels so far have used.
func (q *Queue) release(scratch *alloc.Lease) {
	if r := q.recording; r != nil {
		r.scratch = append(r.scratch, *scratch)
	} else {
		scratch.Release()
	}
}

// beyondKernels returns an error if q may only launch its own kernels, as in a recording.
// Transfers, waits and calls of libraries ask it first.
func (q *Queue) beyondKernels() error {
	if q.recording != nil {
		return ErrNotRecorded
	}
	return nil
}

const (
	// A run is whole turns that a device is given as one. It gets no further turn once it has
	// runLaunches. Starting it takes about as long as making runStart of its launches ready does.
	runLaunches = 256
	runStart    = 8

	// leastRuns repay a device's making ready to repeat them.
	leastRuns = 3

	// mostLaunches bounds the work that is queued at once, which cannot be cancelled.
	mostLaunches = 1 << 15
)

// Play queues the recording for up to so many turns, and returns how many. With an error, those
// may have been queued in part. It queues at most atOnce of them at a time, and in between it
// asks whether to go on. It also stops, perhaps before the first, if a kernel has left the cache.
func (r *Recording) Play(turns, atOnce int, goOn func() bool) (played int, err error) {
	if len(r.launches) == 0 {
		return turns, nil
	}
	atOnce = r.mostAtOnce(turns, atOnce)
	unrolled := min(intmath.CeilDiv(runLaunches, len(r.launches)), intmath.CeilDiv(atOnce, leastRuns))
	run, err := r.merge(slices.Repeat(r.launches, unrolled), turns/unrolled)
	if err != nil {
		return 0, r.e.named(err)
	}
	if each := len(r.launches); len(run) == unrolled*each { // nothing was merged, so a shorter run may be quicker in all
		unrolled = intmath.Clamp(int(math.Sqrt(float64(runStart*atOnce/each))), 1, unrolled)
		run = run[:unrolled*each]
	}
	for {
		n := min(atOnce, turns-played)
		err := r.whileLoaded(run, func() error {
			_, err := r.e.queue(run, n/unrolled, nil)
			if err == nil {
				_, err = r.e.queue(r.launches, n%unrolled, nil)
			}
			return err
		})
		if errors.Is(err, errUnloaded) {
			return played, nil
		}
		played += n
		if err != nil || played == turns || !goOn() {
			return played, err
		}
	}
}

// PlayWhile is [Recording.Play] for turns that go on while the 8 bytes of a flag are not all 0.
// It waits for each turn, and stops after atOnce of them.
func (r *Recording) PlayWhile(flag alloc.Region, turns, atOnce int) (played int, err error) {
	turn, err := r.merge(r.launches, turns)
	if err != nil {
		return 0, r.e.named(err)
	}
	err = r.whileLoaded(turn, func() (err error) {
		played, err = r.e.queue(turn, r.mostAtOnce(turns, atOnce), &flag)
		return err
	})
	if errors.Is(err, errUnloaded) {
		return 0, nil
	}
	return max(played, 1), err
}

func (r *Recording) mostAtOnce(turns, atOnce int) int {
	return min(turns, atOnce, intmath.CeilDiv(mostLaunches, max(len(r.launches), 1)))
}

// errUnloaded says that the cache has given up a kernel of a recording.
var errUnloaded = errors.New("a recorded kernel has been unloaded")

// whileLoaded calls queue, which may queue a run and the recording's own launches.
func (r *Recording) whileLoaded(run []recordedLaunch, queue func() error) (err error) {
	e := r.e
	e.mu.Lock()
	defer e.mu.Unlock()
	// The lock keeps the kernels loaded from now on.
	evicted := func(l recordedLaunch) bool { return l.kernel.evicted }
	if slices.ContainsFunc(run, evicted) || slices.ContainsFunc(r.launches, evicted) {
		return errUnloaded
	}
	if r.checks {
		_, err = e.arm(&e.faults, 0)
	}
	if err == nil {
		err = queue()
	}
	return e.named(err)
}

// queue is [alloc.Repeater.Repeat] for any device. The caller holds the lock.
func (e *Executor) queue(run []recordedLaunch, times int, flag *alloc.Region) (done int, err error) {
	if device, ok := e.device.(alloc.Repeater); ok && times >= leastRuns && (len(run) > 1 || flag != nil) {
		launches := make([]alloc.Launch, len(run))
		for i, l := range run {
			launches[i] = alloc.Launch{Kernel: l.kernel.loaded, Groups: l.groups, Args: l.args}
		}
		done, err = device.Repeat(launches, times, flag)
		e.launches.Add(int64(done * len(run)))
		return done, err
	}
	for goOn := []uint64{1}; done < times && goOn[0] != 0 && err == nil; done++ {
		for i := 0; i < len(run) && err == nil; i++ {
			err = e.launch(run[i].kernel, run[i].groups, run[i].args)
		}
		if flag != nil && err == nil {
			err = e.download(goOn, *flag)
		}
	}
	return done, err
}
