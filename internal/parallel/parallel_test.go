package parallel

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestEachTaskRunsOnceOnAWorkerOfItsOwn(t *testing.T) {
	for _, team := range []*Team{nil, {}} {
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				for n := range 200 {
					runs := make([]int, n)
					inUse := make([]atomic.Bool, 1+n%5)
					err := team.Run(t.Context(), len(inUse), n, func(worker, task int) {
						if inUse[worker].Swap(true) {
							t.Errorf("two goroutines are worker %d", worker)
						}
						runs[task]++
						inUse[worker].Store(false)
					})
					for task, count := range runs {
						if count != 1 || err != nil {
							t.Errorf("task %d of %d ran %d times, with the error %v", task, n, count, err)
						}
					}
				}
			})
		}
		callers.Wait()
	}
}

func TestCancellingStartsNoMoreTasks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var runs atomic.Int32
	err := new(Team).Run(ctx, 4, 1000, func(int, int) {
		runs.Add(1)
		cancel()
	})
	if !errors.Is(err, context.Canceled) || runs.Load() > 4 {
		t.Errorf("got %v after %d tasks", err, runs.Load())
	}
}

func TestAPanicIsTheCallers(t *testing.T) {
	defer func() {
		if got := recover(); got != "boom" {
			t.Errorf("recovered %v", got)
		}
	}()
	new(Team).Each(4, 100, func(int) { panic("boom") })
}

// With one thread, another goroutine can run only if the worker yields. Go itself would
// interrupt the worker after ten stints, but not at each of them.
func TestOtherGoroutinesRunBetweenTasks(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const tasks = 20
	var started atomic.Int32
	missed := 0
	new(Team).Each(1, tasks, func(task int) {
		if int(started.Load()) < task {
			missed++
		}
		go started.Add(1)
		begin := time.Now()
		for time.Since(begin) < stint {
			continue // a sleep would yield
		}
	})
	if missed > tasks/4 {
		t.Errorf("%d of %d tasks began while another goroutine was waiting", missed, tasks)
	}
}

// Whichever worker starts first stalls there, as on a very slow core.
func TestOthersTakeTheTasksOfASlowWorker(t *testing.T) {
	const tasks = 40
	var started atomic.Int32
	rest := make(chan struct{})
	new(Team).Each(4, tasks, func(int) {
		switch started.Add(1) {
		case 1:
			select {
			case <-rest:
			case <-time.After(time.Minute):
				t.Errorf("only %d of %d tasks have started", started.Load(), tasks)
			}
		case tasks:
			close(rest)
		}
	})
}
