package memory

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// KeepHeadroom raises the garbage collector's limit while what is live comes near
// it, until ctx ends. Some memory is in no share, such as the map of a huge backlog,
// and a collector with no room runs without pause, frees nothing and slows a run tenfold.
func KeepHeadroom(ctx context.Context, limit int64) {
	const period = 100 * time.Millisecond
	defer debug.SetMemoryLimit(limit)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := limit; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(live)
		if next := collectorLimit(limit, int64(live[0].Value.Uint64())); next != current {
			current = next
			debug.SetMemoryLimit(current)
		}
	}
}

// collectorLimit leaves a quarter of the limit free, as far as that keeps the
// process within one and a half times the limit.
func collectorLimit(limit, liveBytes int64) int64 {
	const programBytes = 64 * MiB // resident, but not the collector's: mostly the executable
	maxExtraBytes := min(limit/4, limit/2-programBytes)
	return limit + max(0, min(liveBytes-limit/4*3, maxExtraBytes))
}
