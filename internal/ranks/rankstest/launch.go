package rankstest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/internal/mpi"
	"github.com/daphne-lite/daphne-lite/internal/ranks"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
)

// A Launcher is the name that Debian gives to the mpirun of one MPI.
type Launcher string

// The launchers.
const (
	OpenMPI Launcher = "mpirun.openmpi"
	MPICH   Launcher = "mpirun.mpich"
)

// EachLauncher runs f in a subtest for each launcher, which it skips if that is missing.
func EachLauncher(t *testing.T, f func(*testing.T, Launcher)) {
	for _, l := range []Launcher{OpenMPI, MPICH} {
		t.Run(strings.TrimPrefix(string(l), "mpirun."), func(t *testing.T) {
			l.Need(t)
			f(t, l)
		})
	}
}

// Need ends the test if l is not installed, or DAPHNE_TEST_DEVICES leaves "mpi" out.
func (l Launcher) Need(t *testing.T) {
	t.Helper()
	testenv.Use(t, "mpi")
	if _, err := exec.LookPath(string(l)); err != nil {
		testenv.Missing(t, "mpi", err)
	}
}

// Command returns the command that starts so many ranks of a program, whose messages stay in
// this machine's memory. It is killed if it hangs.
func (l Launcher) Command(t *testing.T, n int, program ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	args := []string{"-np", fmt.Sprint(n), "-iface", "lo"}
	if l == OpenMPI {
		args = []string{"-np", fmt.Sprint(n), "--quiet", "--oversubscribe", "--allow-run-as-root"}
	}
	cmd := exec.CommandContext(ctx, string(l), append(args, program...)...)
	cmd.Env = append(os.Environ(), "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "UCX_TLS=self,sm")
	cmd.WaitDelay = time.Second
	return cmd
}

// launched is set in the environment of the processes that [OverMPI] starts.
const launched = "DAPHNE_TEST_LAUNCHED"

// Sizes are the numbers of ranks that each launcher is to start.
type Sizes map[Launcher][]int

// OverMPI runs the test that calls it again under each launcher, on each of its sizes. There
// it calls f. The test must not be a subtest.
func OverMPI(t *testing.T, sizes Sizes, f func(*testing.T, *ranks.Group)) {
	if os.Getenv(launched) != "" {
		g, err := mpi.Start()
		if err != nil {
			t.Fatal(err)
		}
		t.Run(fmt.Sprint("rank", g.Seat().Rank), func(t *testing.T) { f(t, g) })
		if err := g.Close(); err != nil {
			t.Error(err)
		}
		return
	}
	program := []string{os.Args[0], "-test.run", "^" + t.Name() + "$", "-test.v"}
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "test.short" || !strings.HasPrefix(f.Name, "test.") {
			program = append(program, fmt.Sprintf("-%s=%v", f.Name, f.Value))
		}
	})
	EachLauncher(t, func(t *testing.T, l Launcher) {
		for _, n := range sizes[l] {
			cmd := l.Command(t, n, program...)
			cmd.Env = append(cmd.Env, launched+"=1")
			out, err := cmd.CombinedOutput()
			if passed := strings.Count(string(out), "    --- PASS"); err != nil || passed < n {
				t.Errorf("on %d ranks, of which %d passed: %v\n%s", n, passed, err, out)
			}
		}
	})
}
