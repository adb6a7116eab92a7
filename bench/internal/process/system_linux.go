package process

import (
	"os"
	"runtime/debug"
	"syscall"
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

// InMemory reports whether the directory is on tmpfs.
func InMemory(dir string) (bool, error) {
	const tmpfsMagic = 0x01021994
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return stat.Type == tmpfsMagic, err
}
