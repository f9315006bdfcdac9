// Package interp runs DaphneDSL scripts on an engine.
//
// A checked script becomes a tree of closures. Matrix operations only build
// expressions; those that something still holds are evaluated together when a
// value is needed, and around each step of a loop. So work fuses across
// statements and functions, and results are written over matrices that have died.
// Assignments to columns wait in the same way, also across the steps of a loop.
package interp

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

// Options configure an [Interpreter].
type Options struct {
	Stdout, Stderr io.Writer
	Args           map[string]syntax.Expr // the values of $names
	ImportPaths    map[string][]string

	// Interactive keeps variables from one piece to the next, undoes what a
	// failed piece did to them, and prints the values of bare expressions.
	Interactive bool

	// Observe, if set, is told of each file that is read or written.
	Observe func(kernels.Site, alloc.Event)

	// Progress, if set, is told how much of a file has been read.
	Progress func(path string, done, total int64)
}

// An Interpreter runs a script, whole or piece by piece.
type Interpreter struct {
	options Options
	checker *check.Checker
	engine  *kernels.Engine
	ctx     context.Context // of the piece that is running
	store   store
	words   lexicon
	cells   map[op.Type]workCell

	sites     []site // by kernels.Site
	functions map[*check.Func]*function
	globals   valueList
	within    *passage // that is being compiled, if any

	stack       valueList // the arguments of the calls under way
	results     []value   // of the call that has just returned
	calls       []syntax.Pos
	depth       int
	interrupted atomic.Bool
}

// New returns an interpreter for an engine, which should be strict.
func New(engine *kernels.Engine, options Options) *Interpreter {
	in := &Interpreter{options: options, sites: []site{{}}, functions: map[*check.Func]*function{}}
	in.engine = engine
	in.cells = map[op.Type]workCell{}
	in.store.evaluate = func(jobs []kernels.Job, spent []*kernels.Array) error { return engine.Eval(in.ctx, jobs, spent...) }
	in.words.id("") // the empty string must be 0, which is what new cells hold
	in.checker = check.New(check.Options{
		Builtins: builtins(), Unsupported: unsupported(),
		Args: options.Args, ImportPaths: options.ImportPaths, Interactive: options.Interactive,
	})
	return in
}

// A site is a position whose work may run, and fail, after its function has returned.
type site struct {
	pos   syntax.Pos
	calls []syntax.Pos // the innermost calls that led here
	used  bool
}

// use notes the calls that are under way when the site makes work. A late error cannot
// tell which use it came from, so the site keeps only the calls that all uses had.
func (s *site) use(calls []syntax.Pos) {
	const mostCalls = 8
	if !s.used {
		s.calls = slices.Clone(calls[max(len(calls)-mostCalls, 0):])
		s.used = true
	}
	n := 0
	for n < min(len(calls), len(s.calls)) && calls[len(calls)-1-n] == s.calls[len(s.calls)-1-n] {
		n++
	}
	s.calls = s.calls[len(s.calls)-n:]
}

// A Program is a piece of a script that is ready to run, once.
type Program struct {
	body  statement
	slots int
}

// Compile checks the next piece. Its errors, and those of Run, are [syntax.Error]s.
func (in *Interpreter) Compile(script []syntax.Stmt) (Program, error) {
	fn, err := in.checker.Check(script)
	if err != nil {
		return Program{}, err
	}
	return Program{in.sequence(fn.Body, in.options.Interactive), fn.Slots}, nil
}

// Run runs the piece that was compiled last, until it ends or ctx does.
func (in *Interpreter) Run(ctx context.Context, p Program) error {
	in.ctx = ctx
	in.interrupted.Store(false)
	defer context.AfterFunc(ctx, func() { in.interrupted.Store(true) })()
	in.globals = append(in.globals, make(valueList, p.slots-len(in.globals))...)
	// These are the variables to go back to if the piece fails.
	before := slices.Clone(in.globals)
	for _, v := range before {
		v.retain()
	}
	err := syntax.Catch(func() {
		p.body(in.globals)
		in.finish(syntax.Pos{})
	})
	if err == nil {
		before.release()
		return nil
	}
	_ = in.store.endRecording() // which has nothing left to do, and only closes its arrays
	_ = in.engine.Wait()        // so that the next piece is not blamed for a fault of this one
	in.store.endForecast()
	in.globals = before
	in.stack = nil
	in.calls = nil
	in.depth = 0
	in.store.keepOnly(before)
	in.checker.Resume(func(slot int) check.Type { return before[slot].Type })
	return err
}

// Close frees the variables.
func (in *Interpreter) Close() {
	in.globals.release()
	in.store.endEpoch()
	in.store.spareCell.Close()
	for _, cell := range in.cells {
		cell.array.Close()
	}
}

// Position returns the position in the script of a site that the engine reports.
func (in *Interpreter) Position(site kernels.Site) syntax.Pos { return in.sites[site].pos }

func (in *Interpreter) newSite(pos syntax.Pos) kernels.Site {
	in.sites = append(in.sites, site{pos: pos})
	return kernels.Site(len(in.sites) - 1)
}

// must abandons the script if there is an error.
func (in *Interpreter) must(pos syntax.Pos, err error) {
	if err == nil {
		return
	}
	err = in.earliestError(err)
	calls := in.calls
	if cell, ok := errors.AsType[*kernels.CellError](err); ok && cell.Site != 0 {
		// The work that failed was asked for earlier, at a site of its own.
		pos = in.sites[cell.Site].pos
		calls = in.sites[cell.Site].calls
	}
	calls = slices.Clone(calls)
	slices.Reverse(calls)
	panic(&syntax.Error{Pos: pos, Stage: syntax.Running, Err: err, Calls: calls})
}

// finish returns when all earlier work is done.
func (in *Interpreter) finish(pos syntax.Pos) {
	in.must(pos, in.store.flush())
	in.must(pos, in.engine.Wait())
}
