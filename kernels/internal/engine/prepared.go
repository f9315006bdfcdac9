package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// A Prepared is an evaluation that is described once, and computed many times.
type Prepared struct {
	mu         sync.Mutex
	evaluation *evaluation
	described  bool
}

// Prepare returns jobs, each of which must have an Into or only check, made ready to run.
func (e *Engine) Prepare(jobs []Job) (*Prepared, error) {
	p := &Prepared{evaluation: e.newEvaluation()}
	for _, job := range jobs {
		if job.CheckOnly {
			p.evaluation.jobs = append(p.evaluation.jobs, job)
			continue
		}
		if job.Into == nil {
			return nil, fmt.Errorf("prepare a job that has no matrix to assign to: %w", alloc.ErrClosed)
		}
		// A window cannot take its values by [array.Array.ShareRows], which would happen now and never again.
		into := job.Into.Window(job.Into.Shape().Whole())
		p.evaluation.jobs = append(p.evaluation.jobs, Job{Expr: job.Expr, Into: into})
	}
	if err := p.describe(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Prepared) describe() error {
	p.evaluation.forget()
	err := p.evaluation.describe()
	p.described = err == nil
	return err
}

// current reports whether the description still holds. If a matrix or the engine has
// been closed, describing the jobs again gives the error.
func (p *Prepared) current() bool {
	v := p.evaluation
	closed := v.closed.Load() || slices.ContainsFunc(v.jobs, func(job Job) bool { return !job.CheckOnly && job.Into.Closed() })
	return p.described && !closed && v.graph.Current()
}

// refresh describes the jobs again, if that is needed.
func (p *Prepared) refresh() error {
	if p.current() {
		return nil
	}
	return p.describe()
}

// Run does what [Engine.Eval] would do with the jobs.
func (p *Prepared) Run(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run(ctx)
}

func (p *Prepared) run(ctx context.Context) error {
	if err := p.refresh(); err != nil {
		return err
	}
	v := p.evaluation
	defer v.emptySlots()
	v.ctx = ctx
	return v.compute()
}
