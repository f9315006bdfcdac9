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
	latest  atomic.Pointer[job]
	waiting atomic.Int32
}

const patience = 300 * time.Microsecond

type job struct {
	ctx    context.Context
	f      func(worker, task int)
	shares []share // by worker

	joined, busy atomic.Int64
	idle         chan struct{} // told when busy falls to 0
	panicked     atomic.Pointer[any]
}

// A share is the run of tasks that one worker starts on. In a loop each worker
// so meets the same data again, which its core's caches may still hold.
type share struct {
	next  atomic.Int64
	end   int
	taken atomic.Bool
	_     [44]byte // a cache line of its own
}

// join returns a worker number that is free, if possible the one given, or else 0.
func (j *job) join(usual int) int {
	n := len(j.shares)
	if int(j.joined.Add(1)) >= n {
		return 0
	}
	for worker := usual % n; ; worker = (worker + 1) % n {
		if worker != 0 && !j.shares[worker].taken.Swap(true) {
			return worker
		}
	}
}

// Run calls f once for each task in [0, tasks), on at most workers goroutines,
// the caller's among them. Calls that overlap have different worker numbers,
// all below workers. Once ctx is cancelled no more tasks start, and Run returns
// its error when those under way are done. A panic of f is the caller's.
func (t *Team) Run(ctx context.Context, workers, tasks int, f func(worker, task int)) error {
	workers = max(min(workers, tasks), 1)
	j := &job{ctx: ctx, f: f, shares: make([]share, workers)}
	for i := range j.shares {
		j.shares[i].next.Store(int64(tasks * i / workers))
		j.shares[i].end = tasks * (i + 1) / workers
	}
	if helpers := workers - 1; helpers > 0 {
		if j.idle = make(chan struct{}, 1); t != nil {
			t.latest.Store(j)
			defer t.latest.CompareAndSwap(j, nil)
			helpers -= int(t.waiting.Load())
		}
		for range helpers {
			go t.help(j)
		}
	}
	j.work(0)
	for done := func() bool { return j.busy.Load() == 0 }; !spin(done); {
		<-j.idle
	}
	if value := j.panicked.Load(); value != nil {
		panic(*value)
	}
	for i := range j.shares {
		if s := &j.shares[i]; int(s.next.Load()) < s.end {
			return ctx.Err()
		}
	}
	return nil
}

// Each is [Team.Run] for work that cannot be cancelled.
func (t *Team) Each(workers, tasks int, f func(task int)) {
	_ = t.Run(context.Background(), workers, tasks, func(_, task int) { f(task) })
}

// Once returns the team for a job that no other follows: the nil one.
func Once() *Team { return nil }

func (j *job) work(worker int) {
	defer func() {
		if value := recover(); value != nil {
			j.panicked.Store(new(value))
		}
	}()
	for i := range j.shares { // its own, and then what the others have left
		for s := &j.shares[(worker+i)%len(j.shares)]; int(s.next.Load()) < s.end && j.ctx.Err() == nil; {
			if task := int(s.next.Add(1)) - 1; task < s.end {
				j.f(worker, task)
			}
		}
	}
}

func (t *Team) help(j *job) {
	for worker := j.join(1); worker != 0; {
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

// await joins the next job that has a place free, if one comes soon.
func (t *Team) await(last *job, usual int) (j *job, worker int) {
	if t == nil {
		return nil, 0
	}
	join := func() bool {
		if j = t.latest.Load(); j == nil || j == last {
			return false
		}
		last, worker = j, j.join(usual)
		return worker != 0
	}
	found := spin(join)
	// A job that came at the last moment has counted on this goroutine.
	if t.waiting.Add(-1); found || join() {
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
		case time.Since(start) > patience/3: // not sooner: it takes a lock that all threads share
			runtime.Gosched()
		}
	}
}
