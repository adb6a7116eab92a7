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
	used   int64
	pinned int64 // the part of used that cannot move to disk

	collecting atomic.Bool
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return &Budget{limit: min(max(bytes, 0), math.MaxInt64/2)} }

// exemptBytes is the size up to which rows or slots stay in memory even when the
// budget is spent, so that a large table does not push small ones to disk.
func (b *Budget) exemptBytes() int64 { return min(b.limit/256, 1<<20) }

// speculativeBytes is how much may be taken on a guess. It is what is left of the budget's
// first eighth, so that all guesses together take no more.
func (b *Budget) speculativeBytes() int64 {
	const maxBytes = 32 << 20
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(max(b.limit/8-b.used, 0), maxBytes)
}

// takeForRows grants more bytes to rows that already hold some. Rows leave a
// sixteenth of the budget to indexes, which lose more by going to disk.
func (b *Budget) takeForRows(held, more int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+more > b.limit-b.limit/16 && held+more > b.exemptBytes() {
		return false
	}
	b.used += more
	return true
}

// take grants as much as it can between least and most bytes, or else none.
func (b *Budget) take(needed, wanted int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	granted := min(wanted, max(b.limit-b.used, b.exemptBytes())) &^ (slotBytes - 1)
	if granted < needed {
		return 0
	}
	b.used += granted
	return granted
}

// pin grants bytes that cannot move to disk. They may overdraw the budget by a
// quarter, which other tables make good by moving when they next grow.
func (b *Budget) pin(bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pinned+bytes > b.limit || b.used+bytes > b.limit+b.limit/4 {
		return false
	}
	b.used += bytes
	b.pinned += bytes
	return true
}

func (b *Budget) unpin(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= bytes
	b.pinned -= bytes
}

// charge counts bytes that are too few to refuse.
func (b *Budget) charge(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += bytes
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
