package journal

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	firstBudgetBytes = 256 << 10
	minBudgetBytes   = 32 << 10
	maxBudgetBytes   = 1 << 30

	// A transaction that waits less than quickWait for the brokers could be twice
	// as large. One that waits more than slowWait is cut to what would take half that.
	quickWait, slowWait = time.Second, 4 * time.Second
	// maxLatency bounds the part of a wait that is put down to distant brokers.
	maxLatency = 5 * time.Second
)

// budget sizes transactions so that they end well within their timeout. Brokers do
// not tell a client its quota, and let a burst of some ten seconds' worth through
// before they enforce it. So the budget starts small and at most doubles, which
// keeps the first transaction that is throttled near the size of that burst.
type budget struct {
	bytes int64
	// latency is the least that any commit has waited. A smaller one would not be
	// quicker, so only the wait beyond it counts.
	latency time.Duration

	// These are of the open transaction.
	spentBytes int64
	waited     time.Duration
}

// newBudget takes the time of a transaction that had next to nothing in it.
func newBudget(latency time.Duration) budget {
	return budget{bytes: firstBudgetBytes, latency: min(latency, maxLatency)}
}

// recordBytes is about what a record adds to a request, before compression.
func recordBytes(record *kgo.Record) int64 {
	const framingBytes = 10
	size := framingBytes + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return int64(size)
}

func (b *budget) leftBytes() int64 { return b.bytes - b.spentBytes }

// renew follows a commit. Only one that was full says that more would fit.
func (b *budget) renew(full bool) {
	b.latency = min(b.latency, b.waited)
	excess := b.waited - b.latency
	switch {
	case excess > slowWait:
		fitting := float64(min(b.bytes, b.spentBytes)) * slowWait.Seconds() / 2 / excess.Seconds()
		b.bytes = max(int64(fitting), minBudgetBytes)
	case excess < quickWait && full:
		b.bytes = min(2*b.bytes, maxBudgetBytes)
	}
	b.spentBytes, b.waited = 0, 0
}
