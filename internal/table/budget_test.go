package table

import (
	"runtime"
	"testing"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestManySmallTablesKeepToTheBudget(t *testing.T) {
	const limit = 1 << 20
	budget := NewBudget(limit)
	for range 600 {
		commit(t, mustOpen(t, Config{Budget: budget, Dir: t.TempDir()}).Update(), numbered(0, 60)...)
	}
	if used := budget.used.Load(); used > limit+limit/8 {
		t.Errorf("the tables use %d bytes", used)
	}
}

func TestATableOnDiskKeepsLittleInMemory(t *testing.T) {
	rows := numbered(0, 10_000)
	before := liveBytes()
	commit(t, mustOpen(t, Config{Budget: NewBudget(0), Dir: t.TempDir()}).Update(), rows...)
	if kept := liveBytes() - before; kept > 256<<10 {
		t.Errorf("it keeps %d bytes", kept)
	}
	runtime.KeepAlive(rows)
}

func TestTablesSpareWhatAReloadWouldNotNeed(t *testing.T) {
	const limit = 1 << 20
	budget := NewBudget(limit)
	table := mustOpen(t, Config{Budget: budget, Dir: t.TempDir()})
	commit(t, table.Update(), numbered(0, 100)...)
	if spare := budget.SpareBytes(); spare < limit*9/10 || spare > limit-2*table.Stats().Bytes {
		t.Errorf("a small table spares %d bytes", spare)
	}
	commit(t, table.Update(), numbered(0, 20_000)...)
	if spare := budget.SpareBytes(); spare != 0 {
		t.Errorf("a large table spares %d bytes", spare)
	}
}
