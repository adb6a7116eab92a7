package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"example.com/garnish/bench/internal/checksum"
)

const maxReaders = 16

// Sum counts the values in a read-committed view of the topic, and hashes them if asked to.
func (b *Broker) Sum(ctx context.Context, topic string, hash bool) (checksum.Sum, error) {
	visible, err := b.offsets(ctx, topic, committed)
	if err != nil {
		return checksum.Sum{}, err
	}
	if !hash {
		if lines, sure, err := b.count(ctx, topic, visible); sure || err != nil {
			return checksum.Sum{Lines: lines}, err
		}
	}
	sums := make([]checksum.Sum, len(visible))
	err = read(ctx, topic, make(ends, len(visible)), visible, func(partition int, records []*kgo.Record) error {
		sum, err := checksum.Values(func(yield func([]byte) bool) {
			for _, record := range records {
				if !yield(record.Value) {
					return
				}
			}
		})
		sums[partition].Add(sum)
		return err
	})
	var total checksum.Sum
	for _, sum := range sums {
		total.Add(sum)
	}
	return total, err
}

// lastKeys returns the key of the record that ends each partition.
func lastKeys(ctx context.Context, topic string, to ends) ([]string, error) {
	const lookBack = 64 // more than the markers that may follow a record
	keys := make([]string, len(to))
	from := make(ends, len(to))
	for i, end := range to {
		from[i] = max(0, end-lookBack)
	}
	err := read(ctx, topic, from, to, func(partition int, records []*kgo.Record) error {
		if len(records) > 0 {
			keys[partition] = string(records[len(records)-1].Key)
		}
		return nil
	})
	return keys, err
}

// read passes on the committed records between the offsets, a few partitions at a time.
func read(ctx context.Context, topic string, from, to ends, use func(partition int, records []*kgo.Record) error) error {
	readPartition := func(i int) error {
		// Transaction markers are kept, since one of them is what ends an output's partition.
		start := map[int32]kgo.Offset{int32(i): kgo.NewOffset().At(from[i])}
		client, err := newClient(kgo.KeepControlRecords(), kgo.DisableFetchSessions(),
			kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: start}))
		if err != nil {
			return err
		}
		defer client.Close()
		for next := from[i]; next < to[i]; {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			var records []*kgo.Record
			for record := range fetches.RecordsAll() {
				next = record.Offset + 1
				if next <= to[i] && !record.Attrs.IsControl() {
					records = append(records, record)
				}
			}
			if err := use(i, records); err != nil {
				return err
			}
		}
		return nil
	}
	var readers errgroup.Group
	readers.SetLimit(maxReaders)
	for i := range to {
		readers.Go(func() error { return readPartition(i) })
	}
	return readers.Wait()
}

// Tail is a read-committed consumer of what a topic gains.
type Tail struct{ client *kgo.Client }

// Tail starts at the topic's present end.
func (b *Broker) Tail(ctx context.Context, topic string) (Tail, error) {
	visible, err := b.offsets(ctx, topic, committed)
	if err != nil {
		return Tail{}, err
	}
	starts := map[int32]kgo.Offset{}
	for i, end := range visible {
		starts[int32(i)] = kgo.NewOffset().At(end)
	}
	client, err := newClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: starts}))
	return Tail{client}, err
}

// Keys waits for records and returns their keys.
func (t Tail) Keys(ctx context.Context) ([][]byte, error) {
	fetches := t.client.PollFetches(ctx)
	keys := make([][]byte, 0, fetches.NumRecords())
	for record := range fetches.RecordsAll() {
		keys = append(keys, record.Key)
	}
	return keys, fetches.Err()
}

// Close ends the consumer.
func (t Tail) Close() { t.client.Close() }
