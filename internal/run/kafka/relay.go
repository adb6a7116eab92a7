package kafka

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/run/exchange"
)

// relayBatch is the memory behind some records on their way to a repartition topic.
type relayBatch struct {
	values  []byte
	records []kgo.Record
}

var relayBatches = sync.Pool{New: func() any { return new(relayBatch) }}

func (b *relayBatch) fill(topic string, records []exchange.Record) {
	size := 0
	for _, record := range records {
		size += len(record.Value)
	}
	b.values = slices.Grow(b.values[:0], size)
	b.records = b.records[:0]
	now := time.Now()
	for _, record := range records {
		start := len(b.values)
		b.values = append(b.values, record.Value...)
		b.records = append(b.records, kgo.Record{Topic: topic, Partition: record.Task, Value: b.values[start:], Timestamp: now})
	}
}
