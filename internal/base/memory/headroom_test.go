package memory

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"
)

func TestCollectorLimit(t *testing.T) {
	for _, c := range []struct{ limit, live, want int64 }{
		{256, 100, 256},
		{256, 192, 256},
		{256, 220, 284},
		{256, 900, 320},
		{1024, 2000, 1280},
		{160, 160, 176},
		{64, 64, 64},
	} {
		if got := collectorLimit(c.limit*MiB, c.live*MiB); got != c.want*MiB {
			t.Errorf("with %d MiB live under %d MiB got %d MiB, want %d", c.live, c.limit, got/MiB, c.want)
		}
	}
}

func TestHeadroomFollowsWhatIsLive(t *testing.T) {
	const limit = 256 * MiB
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	ctx, cancel := context.WithCancel(t.Context())
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer cancel()
	keeping.Go(func() { KeepHeadroom(ctx, limit) })
	await := func(want int64) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); debug.SetMemoryLimit(-1) != want; runtime.GC() {
			time.Sleep(10 * time.Millisecond)
			if time.Now().After(deadline) {
				t.Fatalf("the collector's limit is %d, want %d", debug.SetMemoryLimit(-1), want)
			}
		}
	}
	live := make([]byte, limit)
	await(limit + limit/4)
	runtime.KeepAlive(live)
	await(limit)
}
