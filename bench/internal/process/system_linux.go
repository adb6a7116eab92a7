package process

import (
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// forgetOwnPeak lowers this process's peak resident memory to the few MiB that it needs at rest.
// A child shares our memory until it execs, and Linux counts that memory's peak as the child's.
func forgetOwnPeak() error {
	const resetPeak = "5"
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0)
}

func peakMiB(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// CPUSoFar returns the CPU time that a running process has used.
func CPUSoFar(running *os.Process) (time.Duration, error) {
	const schedulerClock = 2
	clock := int32(^running.Pid<<3 | schedulerClock) // as clock_getcpuclockid makes it
	var used unix.Timespec
	err := unix.ClockGettime(clock, &used)
	return time.Duration(used.Nano()), err
}

// InMemory reports whether the directory is on tmpfs.
func InMemory(dir string) (bool, error) {
	const tmpfsMagic = 0x01021994
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return stat.Type == tmpfsMagic, err
}
