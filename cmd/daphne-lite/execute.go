package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/profile"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/interp"
	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/internal/atomicfile"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// An execution is one run of the command.
type execution struct {
	*options
	engine      *kernels.Engine
	interpreter *interp.Interpreter
	profile     *profile.Profile

	lap     time.Time // When the current stage began.
	seconds struct {
		Startup     float64 `json:"startup_seconds"`
		Parsing     float64 `json:"parsing_seconds"`
		Compilation float64 `json:"compilation_seconds"`
		Execution   float64 `json:"execution_seconds"`
		Total       float64 `json:"total_seconds"`
	}
}

func execute(o *options) error {
	x := &execution{options: o, lap: time.Now()}
	read := (*options).source
	if o.rank != nil {
		read = o.rank.source
	}
	source, err := read(o)
	if err != nil {
		return err
	}
	if err := x.open(); err != nil {
		return err
	}
	x.spent(&x.seconds.Startup)
	if x.interactive() {
		err = x.converse()
	} else {
		err = x.run(source)
	}
	x.interpreter.Close()
	if x.rank != nil {
		err = x.rank.leave(err)
	}
	return cmp.Or(err, x.tell(), x.engine.Close())
}

// source returns the script, or nil for the REPL.
func (o *options) source() (*syntax.Source, error) {
	switch {
	case o.code != nil:
		return &syntax.Source{Name: "-e", Text: *o.code}, nil
	case o.script == "-":
		return check.ReadSource("stdin", os.Stdin)
	case o.script != "":
		return check.OpenSource(o.script)
	default:
		return nil, nil
	}
}

func (x *execution) open() (err error) {
	config := x.options.engine
	settings := interp.Options{Stdout: os.Stdout, Stderr: os.Stderr, Args: x.args, ImportPaths: x.importPaths, Interactive: x.interactive()}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		settings.Progress = (&progressBar{out: os.Stderr}).show
	}
	position := func(site kernels.Site) string { return x.interpreter.Position(site).String() }
	if x.statistics || x.trace != "" {
		x.profile = profile.New(position, func() []*alloc.Context { return x.engine.Contexts() }, x.trace != "")
		config.Observe, settings.Observe = x.profile.Observe, x.profile.Observe
	}
	if x.explain {
		config.Explain = func(site kernels.Site, device, text string) {
			fmt.Fprintf(os.Stderr, "%s: on %s:\n%s\n", position(site), device, strings.TrimRight(text, "\n"))
		}
	}
	optional := x.cuda && config.Device == ""
	if optional {
		config.Device = "cuda"
	}
	x.engine, err = kernels.Open(config)
	if optional && errors.Is(err, alloc.ErrNoDevice) {
		fmt.Fprintf(os.Stderr, "daphne-lite: warning: using the CPU: %v\n", err)
		config.Device = "host"
		x.engine, err = kernels.Open(config)
	}
	if err == nil {
		x.interpreter = interp.New(x.engine, settings)
	}
	return err
}

// spent adds the time since its last call to a stage.
func (x *execution) spent(stage *float64) {
	seconds := time.Since(x.lap).Seconds()
	*stage += seconds
	x.seconds.Total += seconds
	x.lap = time.Now()
}

func (x *execution) run(source *syntax.Source) error {
	script, err := syntax.Parse(source)
	x.spent(&x.seconds.Parsing)
	if err != nil {
		return err
	}
	program, err := x.interpreter.Compile(script)
	x.spent(&x.seconds.Compilation)
	if err != nil {
		return err
	}
	defer x.spent(&x.seconds.Execution)
	return untilSignal(x.interactive(), func(ctx context.Context) error { return x.interpreter.Run(ctx, program) })
}

func (o *options) interactive() bool { return o.script == "" && o.code == nil }

// tell writes what the flags ask to know of the run.
func (x *execution) tell() error {
	for _, d := range x.engine.Report().Devices {
		if d.Lost {
			fmt.Fprintf(os.Stderr, "daphne-lite: warning: %s was lost, and the host took over its work\n", d.Name)
		}
	}
	var errs []error
	if x.statistics {
		errs = append(errs, x.profile.WriteStatistics(os.Stderr))
	}
	if x.timing {
		errs = append(errs, json.NewEncoder(os.Stderr).Encode(x.seconds))
	}
	if x.trace != "" || x.report != "" {
		// The context is a new one, so that a run that was interrupted still leaves its files.
		errs = append(errs, untilSignal(false, x.saveFiles))
	}
	return cmp.Or(errs...)
}

func (x *execution) saveFiles(ctx context.Context) error {
	report := x.engine.Report()
	var others [][]byte // the events of the other ranks
	if x.rank != nil {
		report = x.rank.report(report)
		if x.trace != "" {
			others = x.rank.traces(x.profile)
		}
		if x.rank.Seat().Rank > 0 {
			return nil
		}
	}
	var traceErr, reportErr error
	if x.trace != "" {
		traceErr = save(ctx, x.trace, func(w io.Writer) error { return x.profile.WriteTrace(w, others) })
	}
	if x.report != "" {
		reportErr = save(ctx, x.report, func(w io.Writer) error { return json.NewEncoder(w).Encode(report) })
	}
	return cmp.Or(traceErr, reportErr)
}

// save replaces a file, or writes to what is not one, such as /dev/stdout.
func save(ctx context.Context, path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/")) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	return atomicfile.Replace(ctx, atomicfile.File{Path: path, Write: func(file *os.File) error { return write(file) }})
}
