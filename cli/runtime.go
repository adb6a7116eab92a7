package cli

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"example.com/garnish/internal/memory"
	"example.com/garnish/internal/spec"
)

// reserveProcessor returns the number of cores, and lets the scheduler run one
// thread more. With none to spare it takes a worker's processor away during
// every long write, and the switching costs a tenth of the speed.
func reserveProcessor() (cores int) {
	cores = runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 1)
	return cores
}

// limitMemory has the garbage collector keep to the limit too, and returns it.
func limitMemory(flag string) (limit int64, err error) {
	if flag == "" {
		limit = memory.Default()
	} else if limit, err = spec.ParseSize(flag); err != nil {
		return 0, fmt.Errorf("--memory-limit: %w", err)
	}
	if limit < memory.Least {
		return 0, fmt.Errorf("--memory-limit must be at least %dMiB", memory.Least/memory.MiB)
	}
	debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
	// Most of the heap has no pointers, so collecting twice as often costs little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	return limit, nil
}
