// Package parallel spreads numbered tasks over goroutines.
package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// Run calls f once for each task in [0, tasks), on at most workers goroutines,
// the caller's among them. Calls that overlap have different worker numbers,
// all below workers. Once ctx is cancelled no more tasks start, and Run returns
// its error when those under way are done.
func Run(ctx context.Context, workers, tasks int, f func(worker, task int)) error {
	var next atomic.Int64
	work := func(worker int) {
		for ctx.Err() == nil {
			task := int(next.Add(1)) - 1
			if task >= tasks {
				return
			}
			f(worker, task)
		}
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < min(workers, tasks); worker++ {
		helpers.Go(func() { work(worker) })
	}
	work(0)
	helpers.Wait()
	if int(next.Load()) < tasks {
		return ctx.Err()
	}
	return nil
}

// Each is [Run] for work that cannot be cancelled.
func Each(workers, tasks int, f func(task int)) {
	_ = Run(context.Background(), workers, tasks, func(_, task int) { f(task) })
}
