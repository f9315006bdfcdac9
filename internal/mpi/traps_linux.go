package mpi

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file undoes two things that the libraries do to a process.

// keepSignals returns a function that gives Go's handlers back their signals. MPICH's UCX takes
// several for itself, after which a nil pointer would kill the process in place of a panic.
func keepSignals() (restore func()) {
	const maskBytes = 8
	signals := []syscall.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGABRT, unix.SIGHUP, unix.SIGINT, unix.SIGTERM}
	actions := make([][8]uint64, len(signals)) // more than the kernel's record on any processor
	for i, signal := range signals {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&actions[i])), maskBytes, 0, 0)
	}
	return func() {
		for i, signal := range signals {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&actions[i])), 0, maskBytes, 0, 0)
		}
	}
}

// claimCores returns the cores that this rank may use. Unless it is told otherwise, Open MPI binds
// each of two ranks to a single core, which would leave the rest of the machine idle. Such a rank
// takes all those of its launcher instead.
func claimCores() (cores []int) {
	var set unix.CPUSet
	if boundUnasked() && unix.SchedGetaffinity(os.Getppid(), &set) == nil {
		threads, _ := os.ReadDir("/proc/self/task") // a thread that is missed only stays bound
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			_ = unix.SchedSetaffinity(id, &set)
		}
		if os.Getenv("GOMAXPROCS") == "" {
			runtime.SetDefaultGOMAXPROCS()
		}
	}
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// boundUnasked reports whether Open MPI has started at most two ranks, with no word on where they run.
func boundUnasked() bool {
	for _, choice := range []string{
		"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy", "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_hwloc_base_cpu_set",
		"OMPI_MCA_orte_rankfile", "OMPI_MCA_rmaps_rank_file_path", "PRTE_MCA_hwloc_default_binding_policy", "PRTE_MCA_rmaps_default_mapping_policy",
	} {
		if os.Getenv(choice) != "" {
			return false
		}
	}
	size := os.Getenv(openMPISize)
	return size == "1" || size == "2"
}
