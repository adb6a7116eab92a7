package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/config"
)

// reserveProcessor returns the number of cores, and lets the scheduler run one
// thread more. With none to spare it takes a worker's processor away during
// every long write, and the switching costs a tenth of the speed.
func reserveProcessor() (cores int) {
	cores = runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 1)
	return cores
}

func registerMemoryLimit(command *cobra.Command, flag *string) {
	command.Flags().StringVar(flag, "memory-limit", "", "keep to this `SIZE`, such as 512MiB, by using the disk (default: from the container's limit)")
}

// limitMemory has the garbage collector keep to the limit too, and returns it.
func limitMemory(flag string) (limit int64, err error) {
	if flag == "" {
		limit = memory.Default()
	} else {
		limit, err = config.ParseSize(flag)
	}
	if err != nil {
		return 0, fmt.Errorf("--memory-limit: %w", err)
	}
	if limit < memory.MinLimit {
		return 0, fmt.Errorf("--memory-limit must be at least %dMiB", memory.MinLimit/memory.MiB)
	}
	debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	return limit, nil
}

// keepHeadroom leaves alone a lower limit that the collector was given by GOMEMLIMIT.
func keepHeadroom(limit int64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	if debug.SetMemoryLimit(-1) == limit {
		keeping.Go(func() { memory.KeepHeadroom(ctx, limit) })
	}
	return func() {
		cancel()
		keeping.Wait()
	}
}

// paceCollector puts the first collection off until the heap has about 64 MiB, which
// spares the loading of tables half a dozen. After that, collecting twice as often as
// usual costs little, since most of the heap has no pointers.
func paceCollector() {
	const firstPercent, laterPercent = 1600, 50 // the first goal is this share of 4 MiB
	debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}
