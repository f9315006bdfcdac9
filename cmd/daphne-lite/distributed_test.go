//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/daphne-lite/daphne-lite/internal/ranks/rankstest"
	"github.com/daphne-lite/daphne-lite/internal/testenv"
	"github.com/daphne-lite/daphne-lite/kernels"
)

// A job is the command under a launcher, in a folder of its own.
type job struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func newJob(t *testing.T, l rankstest.Launcher, n int, args ...string) *job {
	return prepareJob(t, l.Command(t, n, append([]string{"daphne-lite", "--distributed", "--dist_backend=MPI"}, args...)...))
}

func prepareJob(t *testing.T, cmd *exec.Cmd) *job {
	j := &job{Cmd: cmd}
	j.Dir, j.Stdout, j.Stderr = t.TempDir(), &j.stdout, &j.stderr
	return j
}

func (j *job) decode(t *testing.T, name string, into any) {
	text, err := os.ReadFile(filepath.Join(j.Dir, name))
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &j.stderr)
	}
}

// sweeps averages neighbours in rows that count up, which changes none of them.
const sweeps = `G = seq(0.0, 599.0, 1.0) + fill(0.0, 600, 400);
for (i in 1:$steps) G[1:599, ] = 0.5 * (G[0:598, ] + G[2:600, ]);
print(sum(G) / 400.0);`

func TestRanksSpeakWithOneVoice(t *testing.T) {
	t.Parallel()
	rankstest.EachLauncher(t, func(t *testing.T, l rankstest.Launcher) {
		j := newJob(t, l, 3, "--report=report.json", "--trace=trace.json", "-", "steps=2")
		j.Stdin = strings.NewReader(sweeps)
		if err := j.Run(); err != nil || j.stdout.String() != "179700\n" {
			t.Fatalf("%v: it printed %q and %q", err, &j.stdout, &j.stderr)
		}
		var report kernels.Report
		j.decode(t, "report.json", &report)
		balance := 0
		for rank, r := range report.Ranks {
			balance += r.BytesSent - r.BytesReceived
			if r.Rank != rank || r.BytesSent < 2*400*8 || r.PeakBytes == 0 {
				t.Errorf("the report on rank %d is %+v", rank, r)
			}
		}
		if len(report.Ranks) != 3 || balance != 0 {
			t.Errorf("the ranks are %+v", report.Ranks)
		}
		type event struct {
			Pid  int
			Name string
			Args struct{ Peer, Range, Cause string }
		}
		var trace struct{ TraceEvents []event }
		j.decode(t, "trace.json", &trace)
		isHalo := func(e event) bool {
			return e.Pid == 3 && e.Name == "receive" && e.Args.Peer == "rank 1" && e.Args.Range == "[399:400, 0:400]" && e.Args.Cause == "add multiply"
		}
		if !slices.ContainsFunc(trace.TraceEvents, isHalo) {
			t.Errorf("the last rank gets no halo in %+v", trace.TraceEvents)
		}
	})
}

func TestAnErrorOnAnyRankIsOneMessage(t *testing.T) {
	t.Parallel()
	rankstest.EachLauncher(t, func(t *testing.T, l rankstest.Launcher) {
		for _, c := range []struct {
			args   []string
			want   string
			status int
		}{
			{[]string{"-e", "x = 199998.0 - seq(0.0, 199999.0, 1.0);\nprint(sum(sqrt(x)));"}, "-e:2:11: sqrt: a negative number", 3},
			{[]string{"missing.daph"}, "missing.daph", 1},
			{[]string{"--no-such-flag"}, "no-such-flag", 1},
		} {
			j := newJob(t, l, 2, c.args...)
			_ = j.Run() // The status says it all.
			if strings.Count(j.stderr.String(), c.want) != 1 || j.ProcessState.ExitCode() != c.status || strings.Contains(j.stderr.String(), "goroutine") {
				t.Errorf("%q: %v, and %q", c.args, j.ProcessState, &j.stderr)
			}
		}
	})
}

func TestAMissingLibraryIsOneLine(t *testing.T) {
	j := prepareJob(t, exec.CommandContext(t.Context(), "daphne-lite", "--distributed", "-e", "print(1);"))
	j.Env = append(os.Environ(), "DAPHNE_MPI="+filepath.Join(j.Dir, "libmpi.so"))
	if err := j.Run(); err == nil || strings.Count(j.stderr.String(), "\n") != 1 || !strings.Contains(j.stderr.String(), "install Open MPI or MPICH") {
		t.Errorf("%v: %q", err, &j.stderr)
	}
}

// Each rank is started by a shell that notes its process, and the script writes a file once it is under way.
func TestASignalEndsAllTheRanks(t *testing.T) {
	t.Parallel()
	const script = `X = fill(1.0, 2000, 100) + seq(1.0, 2000.0, 1.0); writeMatrix(X, "x.npy"); while (sum(X) > 0.0) X = X + 1.0;`
	rankstest.EachLauncher(t, func(t *testing.T, l rankstest.Launcher) {
		for _, c := range []struct {
			toRank bool
			signal syscall.Signal
		}{{true, syscall.SIGKILL}, {true, syscall.SIGTERM}, {false, syscall.SIGINT}} {
			j := prepareJob(t, l.Command(t, 2, "sh", "-c", `echo $$ >>pids; exec daphne-lite --distributed -e "$0"`, script))
			if err := j.Start(); err != nil {
				t.Fatal(err)
			}
			await(t, "the file", func() bool { return exists(filepath.Join(j.Dir, "x.npy")) })
			pids, _ := os.ReadFile(filepath.Join(j.Dir, "pids"))
			victim := j.Process.Pid
			if c.toRank {
				victim, _ = strconv.Atoi(strings.Fields(string(pids))[1])
			}
			if err := syscall.Kill(victim, c.signal); err != nil {
				t.Fatal(err)
			}
			// When MPICH's launcher is interrupted, it now and then forgets the status of any program.
			if err := j.Wait(); err == nil && (c.toRank || !strings.Contains(j.stderr.String(), "interrupted")) {
				t.Errorf("%+v: the job ended well", c)
			}
			for text := range strings.FieldsSeq(string(pids)) {
				await(t, "the end of a rank", func() bool {
					state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", text).Output()
					return len(state) == 0 || state[0] == 'Z'
				})
			}
		}
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func await(t *testing.T, what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("%s did not come", what)
		}
	}
}

// The two ranks are in network namespaces that only a virtual cable joins.
func TestRanksTalkOverTCP(t *testing.T) {
	t.Parallel()
	rankstest.MPICH.Need(t)
	ip := func(args string) (string, error) {
		out, err := exec.Command("ip", strings.Fields(args)...).CombinedOutput() //nolint:noctx // Cleaning up comes after the test's context.
		return string(out), err
	}
	spaces := [...]string{fmt.Sprint("daphne-a", os.Getpid()), fmt.Sprint("daphne-b", os.Getpid())}
	for _, space := range spaces {
		if out, err := ip("netns add " + space); err != nil {
			testenv.Missing(t, "root", fmt.Sprintf("ip netns add: %v %s", err, out))
		}
		t.Cleanup(func() { _, _ = ip("netns delete " + space) })
	}
	commands := []string{fmt.Sprintf("link add cable netns %s type veth peer name cable netns %s", spaces[0], spaces[1])}
	var program []string
	for i, space := range spaces {
		commands = append(commands, fmt.Sprintf("-n %s address add 192.0.2.%d/24 dev cable", space, i+1), "-n "+space+" link set cable up", "-n "+space+" link set lo up")
		program = append(program, ":", "-np", "1", "ip", "netns", "exec", space, "daphne-lite", "--distributed", "-e", sweeps, "steps=20")
	}
	for _, command := range commands {
		if out, err := ip(command); err != nil {
			t.Fatalf("ip %s: %v: %s", command, err, out)
		}
	}
	for _, space := range spaces {
		await(t, "the link", func() bool {
			state, _ := ip("-n " + space + " link show cable")
			return strings.Contains(state, "state UP")
		})
	}
	j := prepareJob(t, rankstest.MPICH.Command(t, 1, program[3:]...))
	j.Env = append(j.Env, "MPIR_CVAR_NOLOCAL=1", "UCX_TLS=tcp,self", "UCX_NET_DEVICES=cable")
	if err := j.Run(); err != nil || j.stdout.String() != "179700\n" {
		t.Fatalf("%v: it printed %q and %q", err, &j.stdout, &j.stderr)
	}
	count, _ := ip("netns exec " + spaces[0] + " cat /sys/class/net/cable/statistics/tx_bytes")
	if sent, _ := strconv.Atoi(strings.TrimSpace(count)); sent < 20*400*8 {
		t.Errorf("only %q bytes went over the cable", count)
	}
}
