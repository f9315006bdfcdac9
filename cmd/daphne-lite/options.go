package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"
	"github.com/daphne-lite/daphne-lite/internal/bytesize"
	"github.com/daphne-lite/daphne-lite/kernels"
)

const help = `daphne-lite runs DaphneDSL scripts on the CPU, CUDA and Vulkan.

Usage:
  daphne-lite [flags] SCRIPT [name=value ...]
  daphne-lite [flags] -e CODE [name=value ...]
  daphne-lite [flags] - [name=value ...]        run standard input
  daphne-lite [flags]                           start a REPL

Examples:
  daphne-lite -e 'X = rand(3, 3, 0.0, 1.0, 1, 42); print(X @ t(X));'
  daphne-lite fit.daph 'data="wine.csv"' steps=100
  daphne-lite --device=cuda --device-memory=2GiB --statistics fit.daph

Where it runs:
  --device NAME         auto (the default), host, cuda[:N] or vulkan[:N];
                        several, with commas, split large work by rows
  --device-memory SIZE  the budget of each GPU, such as 64MiB
  --host-memory SIZE    the host's budget; larger matrices stream from the disk
  --cuda                --device=cuda, or with a warning the host if there is none
  --num-threads N       workers on the host (default: every core)
  --vec=false           run one operation at a time, for comparison
  --list-devices        show what was found, and why the rest was not

On many machines, under mpirun or srun:
  --distributed         run as one rank, and split large matrices by rows
  --dist_backend MPI    accepted; there is no other backend
  --shard-above SIZE    the least that is split (default: 1MiB)

What it is given:
  --args a=1,b=2        script arguments, which the script reads as $a and $b
  --config FILE         JSON: daphnedsl_import_paths, numberOfThreads

What it did:
  --explain             show each fused pipeline and its device
  --statistics          show time, transfers and pool use by script line
  --timing              show the seconds of each stage, as JSON
  --trace FILE          write kernels, transfers and evictions for Perfetto
  --report FILE         write the counters of each device, as JSON
  --version, --help

The flags that steer only DAPHNE's scheduler or compiler are accepted and ignored.

Exit status: 0 success; 1 usage, syntax or names; 2 types; 3 an error while
running; 129 hung up; 130 interrupted.
`

type options struct {
	engine      kernels.Config
	script      string  // a path, "-", or empty for none
	code        *string // of -e
	args        map[string]syntax.Expr
	importPaths map[string][]string

	distributed bool
	rank        *rank // once MPI has been started

	trace, report                                           string
	cuda, explain, statistics, timing, listDevices, version bool
}

func parseOptions(args []string) (*options, error) {
	o := &options{args: map[string]syntax.Expr{}}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.engine.Device, "device", "", "")
	for name, bytes := range map[string]*int{
		"device-memory": &o.engine.DeviceMemory, "host-memory": &o.engine.HostMemory, "shard-above": &o.engine.ShardAbove,
	} {
		flags.Func(name, "", func(s string) (err error) {
			*bytes, err = bytesize.Parse(s)
			return err
		})
	}
	flags.IntVar(&o.engine.Threads, "num-threads", 0, "")
	flags.BoolVar(&o.distributed, "distributed", false, "")
	flags.Func("dist_backend", "", func(s string) error {
		if !strings.EqualFold(s, "MPI") {
			return errors.New("the only backend is MPI")
		}
		return nil
	})
	fused := flags.Bool("vec", true, "")
	config := flags.String("config", "", "")
	flags.Func("e", "", func(s string) error {
		o.code = &s
		return nil
	})
	flags.Func("args", "", func(s string) error { return o.addArguments(splitArguments(s)) })
	flags.BoolFunc("explain", "", func(s string) error {
		o.explain = s != "false"
		return nil
	})
	flags.StringVar(&o.trace, "trace", "", "")
	flags.StringVar(&o.report, "report", "", "")
	for name, value := range map[string]*bool{
		"cuda": &o.cuda, "statistics": &o.statistics, "timing": &o.timing, "list-devices": &o.listDevices, "version": &o.version,
	} {
		flags.BoolVar(value, name, false, "")
	}
	unsupported := addDaphneFlags(flags)
	if err := flags.Parse(withoutStages(args)); err != nil {
		return nil, cmp.Or(*unsupported, err)
	}
	rest := flags.Args()
	if o.code == nil && len(rest) > 0 {
		o.script = rest[0]
		rest = rest[1:]
	}
	if err := o.readConfig(*config); err != nil {
		return nil, err
	}
	const mostThreads = 4096
	if o.engine.Threads < 0 || o.engine.Threads > mostThreads {
		return nil, fmt.Errorf("the number of threads must be from 1 to %d, not %d", mostThreads, o.engine.Threads)
	}
	o.engine.Unfused = !*fused
	o.engine.Strict = true
	return o, o.addArguments(rest)
}

// These flags steer DAPHNE's scheduler or compiler, and never change a result.
const (
	ignoredWithValue = "partitioning queue_layout victim_selection grain-size libdir properties-file-path " +
		"matmul-vec-size-bits matmul-fixed-tile-sizes matmul-unroll-factor matmul-unroll-jam-factor matmul-num-vec-registers"
	ignoredSwitches = "pin-workers hyperthreading pre-partition debug-mt " +
		"STATIC SS GSS TSS FAC2 TFSS FISS VISS PLS MSTATIC MFSC PSS CENTRALIZED PERGROUP PERCPU SEQ SEQPRI RANDOM RANDOMPRI " +
		"vec-restricted enable-property-recording enable-property-insert " +
		"no-ipa-const-propa no-obj-ref-mgnt no-phy-op-selection mlir-codegen mlir-hybrid-codegen matmul-tile matmul-invert-loops"
)

// addDaphneFlags adds DAPHNE's flags that have no meaning here. If parsing fails on one
// that asks for a feature which is left out, the result points to the error to show,
// since package flag would wrap it in words about a bad value.
func addDaphneFlags(flags *flag.FlagSet) (unsupported *error) {
	ignore := func(string) error { return nil }
	for name := range strings.FieldsSeq(ignoredWithValue) {
		flags.Func(name, "", ignore)
	}
	for name := range strings.FieldsSeq(ignoredSwitches) {
		flags.BoolFunc(name, "", ignore)
	}
	unsupported = new(error)
	for name, feature := range map[string]string{
		"columnar": "SQL", "select-matrix-repr": "sparse storage",
		"fpgaopencl": "FPGA kernels", "kernel-ext": "kernel extensions", "codegen": "MLIR code generation", "enable-hdfs": "HDFS",
		"enable-profiling": "hardware counters",
	} {
		flags.BoolFunc(name, "", func(string) error {
			*unsupported = fmt.Errorf("--%s is not supported: daphne-lite has no %s", name, feature)
			return *unsupported
		})
	}
	return unsupported
}

// withoutStages removes the list of compiler stages that follows --explain in DAPHNE.
// Here the flag may also stand alone, so a word that names a file is the script.
func withoutStages(args []string) []string {
	i := slices.Index(args, "--explain")
	if i < 0 || i+1 == len(args) || !regexp.MustCompile(`^[a-z_]+(,[a-z_]+)*$`).MatchString(args[i+1]) {
		return args
	}
	if info, err := os.Stat(args[i+1]); err == nil && !info.IsDir() {
		return args
	}
	return slices.Concat(args[:i+1], args[i+2:])
}

// splitArguments cuts at the commas that are outside strings.
func splitArguments(list string) []string {
	return regexp.MustCompile(`("(\\.|[^"\\])*"|[^,])+`).FindAllString(list, -1)
}

func (o *options) addArguments(list []string) error {
	for _, arg := range list {
		name, text, ok := strings.Cut(arg, "=")
		value, isLiteral := syntax.ParseArgument(text)
		switch {
		case strings.HasPrefix(arg, "-"):
			return fmt.Errorf("the flag %s must come before the script", arg)
		case !ok || name == "":
			return fmt.Errorf("a script argument is name=value, not %q", arg)
		case o.args[name] != nil:
			return fmt.Errorf("the script argument %s is given twice", name)
		case !isLiteral:
			return fmt.Errorf(`the value of %s is not one literal; a string keeps its quotes, as in '%[1]s="%s"'`, name, text)
		}
		o.args[name] = value
	}
	return nil
}

func (o *options) readConfig(path string) error {
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	defer file.Close()
	var config struct {
		ImportPaths json.RawMessage `json:"daphnedsl_import_paths"`
		Threads     int             `json:"numberOfThreads"`
	}
	if err := json.NewDecoder(file).Decode(&config); err != nil {
		return fmt.Errorf("--config: %s: %w", path, err)
	}
	if o.engine.Threads == 0 {
		o.engine.Threads = max(config.Threads, 0)
	}
	// DAPHNE's own files have an empty list for no paths.
	var none []struct{}
	isEmptyList := json.Unmarshal(config.ImportPaths, &none) == nil && len(none) == 0
	if config.ImportPaths == nil || isEmptyList {
		return nil
	}
	if err := json.Unmarshal(config.ImportPaths, &o.importPaths); err != nil {
		return errors.New("--config: daphnedsl_import_paths must map names to lists of directories")
	}
	return nil
}
