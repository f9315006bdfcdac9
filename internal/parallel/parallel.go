// Package parallel spreads numbered tasks over goroutines.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// A Team is goroutines that stay awake for a moment after each job, in case
// another follows: waking a thread takes longer than many jobs do. The zero Team
// is ready, needs no closing, and is safe for concurrent use. A nil Team starts
// goroutines for each job.
type Team struct {
	latest  atomic.Pointer[job] // that wants helpers, or nil
	waiting atomic.Int32        // helpers that are watching for it
}

// patience is how long a goroutine spins before it gives up its thread.
const patience = 300 * time.Microsecond

// A job is one call of [Team.Run].
type job struct {
	ctx    context.Context
	f      func(worker, task int)
	quotas []quota // by worker

	joined   atomic.Int64  // helpers that have asked for a worker number
	busy     atomic.Int64  // helpers that are at work
	idle     chan struct{} // told when busy falls to 0
	panicked atomic.Pointer[any]
}

// A quota is the run of tasks that one worker starts on. In a loop each worker
// so meets the same data again, which its core's caches may still hold.
type quota struct {
	next  atomic.Int64
	end   int
	taken atomic.Bool // whether a helper has its worker number
	_     [44]byte    // a cache line of its own
}

func (q *quota) finished() bool { return int(q.next.Load()) >= q.end }

// join returns a worker number that is free, if possible the one given, or else 0.
func (j *job) join(usual int) int {
	n := len(j.quotas)
	if int(j.joined.Add(1)) >= n {
		return 0
	}
	for worker := usual % n; ; worker = (worker + 1) % n {
		if worker != 0 && !j.quotas[worker].taken.Swap(true) {
			return worker
		}
	}
}

// Run calls f once for each task in [0, tasks), on at most workers goroutines,
// the caller's among them. Calls that overlap have different worker numbers,
// all below workers. Once ctx is cancelled no more tasks start, and Run returns
// its error when those under way are done. A panic of f is the caller's.
// Other goroutines get their turns between tasks; a task that may take much longer
// than a millisecond should use a [Pacer].
func (t *Team) Run(ctx context.Context, workers, tasks int, f func(worker, task int)) error {
	workers = max(min(workers, tasks), 1)
	j := &job{ctx: ctx, f: f, quotas: make([]quota, workers)}
	for i := range j.quotas {
		j.quotas[i].next.Store(int64(tasks * i / workers))
		j.quotas[i].end = tasks * (i + 1) / workers
	}
	if workers > 1 {
		j.idle = make(chan struct{}, 1)
		helpers := workers - 1
		if t != nil {
			t.latest.Store(j)
			defer t.latest.CompareAndSwap(j, nil)
			helpers -= int(t.waiting.Load())
		}
		for range helpers {
			go t.help(j)
		}
	}
	j.work(0)
	for !spin(func() bool { return j.busy.Load() == 0 }) {
		<-j.idle
	}
	if value := j.panicked.Load(); value != nil {
		panic(*value)
	}
	for i := range j.quotas {
		if !j.quotas[i].finished() {
			return ctx.Err()
		}
	}
	return nil
}

// Awake returns the helpers that a job would have at once, with no thread to wake.
func (t *Team) Awake() int {
	if t == nil {
		return 0
	}
	return int(t.waiting.Load())
}

// Each is [Team.Run] for work that cannot be cancelled.
func (t *Team) Each(workers, tasks int, f func(task int)) {
	_ = t.Run(context.Background(), workers, tasks, func(_, task int) { f(task) })
}

// Once returns the team for a job that no other follows: the nil one.
func Once() *Team { return nil }

// work runs the worker's own quota, and then what the others have left of theirs.
func (j *job) work(worker int) {
	defer func() {
		if value := recover(); value != nil {
			j.panicked.Store(new(value))
		}
	}()
	var pacer Pacer
	for i := range j.quotas {
		q := &j.quotas[(worker+i)%len(j.quotas)]
		for !q.finished() && j.ctx.Err() == nil {
			if task := int(q.next.Add(1)) - 1; task < q.end {
				j.f(worker, task)
				pacer.Pace()
			}
		}
	}
}

// help works on a job, and then on those that follow it closely.
func (t *Team) help(j *job) {
	worker := j.join(1)
	for worker != 0 {
		j.busy.Add(1)
		j.work(worker)
		if t != nil { // before the caller can go on, so that its next job counts on this goroutine
			t.waiting.Add(1)
		}
		if j.busy.Add(-1) == 0 {
			select {
			case j.idle <- struct{}{}:
			default:
			}
		}
		j, worker = t.await(j, worker)
	}
}

// await joins the next job that has a worker number free, if one comes soon.
func (t *Team) await(last *job, usual int) (j *job, worker int) {
	if t == nil {
		return nil, 0
	}
	join := func() bool {
		j = t.latest.Load()
		if j == nil || j == last {
			return false
		}
		last = j
		worker = j.join(usual)
		return worker != 0
	}
	found := spin(join)
	t.waiting.Add(-1)
	// A job that came at the last moment has counted on this goroutine.
	if found || join() {
		return j, worker
	}
	return nil, 0
}

// spin reports whether done became true before its patience ran out.
func spin(done func() bool) bool {
	var start time.Time
	for {
		for range 2000 {
			if done() {
				return true
			}
		}
		switch {
		case start.IsZero():
			start = time.Now()
		case time.Since(start) > patience:
			return false
		case time.Since(start) > patience/3: // not sooner, because yielding takes a lock of the whole process
			runtime.Gosched()
		}
	}
}
