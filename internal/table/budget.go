package table

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// Budget is the memory that a set of tables may use between them. It is safe for
// concurrent use.
type Budget struct {
	limit int64

	mu     sync.Mutex
	used   atomic.Int64 // changed only under mu
	pinned int64        // the part of used that cannot move to disk

	collecting atomic.Bool
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return &Budget{limit: min(max(bytes, 0), math.MaxInt64/2)} }

// SpareBytes is what the tables have no use for. As much as they hold is set aside
// again, since a reload or a compaction builds the new rows beside the old.
func (b *Budget) SpareBytes() int64 { return max(b.limit-2*b.used.Load(), 0) }

// exemptBytes is the size up to which rows or slots stay in memory even when the
// budget is spent, so that a large table does not push small ones to disk. All
// tables together overdraw the budget in this way by at most a sixteenth.
func (b *Budget) exemptBytes() int64 {
	return min(b.limit/256, 1<<20, b.limit+b.limit/16-b.used.Load())
}

// speculativeBytes is how much may be taken on a guess. It is what is left of the budget's
// first eighth, so that all guesses together take no more.
func (b *Budget) speculativeBytes() int64 {
	const maxBytes = 32 << 20
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(max(b.limit/8-b.used.Load(), 0), maxBytes)
}

// takeForRows grants more bytes to rows that already hold some. Rows leave a
// sixteenth of the budget to indexes, which lose more by going to disk.
func (b *Budget) takeForRows(held, more int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used.Load()+more > b.limit-b.limit/16 && held+more > b.exemptBytes() {
		return false
	}
	b.used.Add(more)
	return true
}

// take grants as much as it can between least and most bytes, or else none.
func (b *Budget) take(needed, wanted int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	granted := min(wanted, max(b.limit-b.used.Load(), b.exemptBytes())) &^ (slotBytes - 1)
	if granted < needed {
		return 0
	}
	b.used.Add(granted)
	return granted
}

// pin grants bytes that cannot move to disk. They may overdraw the budget by a
// quarter, which other tables make good by moving when they next grow.
func (b *Budget) pin(bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pinned+bytes > b.limit || b.used.Load()+bytes > b.limit+b.limit/4 {
		return false
	}
	b.used.Add(bytes)
	b.pinned += bytes
	return true
}

func (b *Budget) unpin(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used.Add(-bytes)
	b.pinned -= bytes
}

// charge counts bytes that are too few to refuse.
func (b *Budget) charge(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used.Add(bytes)
}

func (b *Budget) release(bytes int64) { b.charge(-bytes) }

// collect frees garbage now if there is enough of it to matter, so that what is
// allocated next takes its place instead of adding to it.
func (b *Budget) collect(bytes int64) {
	if bytes >= max(b.limit/8, 16<<20) && b.collecting.CompareAndSwap(false, true) {
		runtime.GC()
		b.collecting.Store(false)
	}
}
