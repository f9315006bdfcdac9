// Command daphne-lite runs DaphneDSL scripts on the CPU, CUDA and Vulkan.
// Run it with --help for the flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/fastblas"
)

// The exit statuses, beside those of syntax.Stage.
const (
	statusUsage       = 1
	statusHungUp      = 129
	statusInterrupted = 130
)

func main() {
	blas64.Use(fastblas.Implementation{}) // gonum's LAPACK calls it, for solve and eigen.
	os.Exit(run(os.Args[1:]))
}

// heapFloor makes Go collect less often while its heap is small. A loop of small statements
// is about a tenth faster for it. Raising GOGC would inflate large heaps too.
const heapFloor = 12 << 20

func run(args []string) (status int) {
	floor := make([]byte, heapFloor) // it is never touched, so it takes no real memory
	defer runtime.KeepAlive(floor)
	stderr := os.Stderr // which a rank may replace
	defer func() {
		if r := recover(); r != nil {
			fmt.Fprintf(stderr, "daphne-lite: internal error, which is a bug in daphne-lite: %v\n", r)
			status = int(syntax.Running)
		}
	}()
	o, err := parseOptions(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(help)
		return 0
	case err != nil && slices.Contains(args, "--distributed"): // so that only one rank complains
		return runOnRanks(args)
	case err != nil:
		return complain(usageError(err))
	case o.version:
		fmt.Println("daphne-lite", version())
		return 0
	case o.listDevices:
		return complain(listDevices(os.Stdout))
	case o.distributed:
		return runOnRanks(args)
	default:
		return complain(execute(o))
	}
}

// usageError adds a hint to an error in the arguments, if there is one.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (see daphne-lite --help)", err)
}

// An exitStatus is an error that has been shown already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// complain shows an error, if there is one, and returns the exit status.
func complain(err error) int {
	text, status := describe(err)
	fmt.Fprint(os.Stderr, text)
	return status
}

// describe returns what to show for an error, which may be nil, and the exit status.
func describe(err error) (text string, status int) {
	if status, shown := errors.AsType[exitStatus](err); shown {
		return "", int(status)
	}
	fault, inScript := errors.AsType[*syntax.Error](err)
	switch {
	case err == nil:
		return "", 0
	case errors.Is(err, context.Canceled):
		return "daphne-lite: interrupted\n", statusInterrupted
	case inScript:
		return fmt.Sprintf("%v\n%s", err, fault.Context()), int(fault.Stage)
	default:
		return fmt.Sprintln("daphne-lite:", err), statusUsage
	}
}

func version() string {
	name := "(unknown)"
	tags := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		name = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "-tags" {
				tags = ", tags " + setting.Value
			}
		}
	}
	return fmt.Sprintf("%s (%s, %s/%s%s)", name, runtime.Version(), runtime.GOOS, runtime.GOARCH, tags)
}

func listDevices(out io.Writer) error {
	found, missing := kernels.Devices()
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, d := range found {
		note := ""
		if d.Software {
			note = "  (software: used only when named)"
		}
		fmt.Fprintf(w, "%s\t%s\t%s%s\n", d.Name, bytesize.Format(d.Memory), d.Model, note)
	}
	for _, err := range missing {
		fmt.Fprintln(w, err)
	}
	return w.Flush()
}
