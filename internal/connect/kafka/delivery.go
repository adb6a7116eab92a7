package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// unpackBytes is how much of a delivery, as compressed, is unpacked at once, so
// that it is still in the cache when it is read. A larger batch is taken whole.
const unpackBytes = 32 << 10

// A delivery is what one fetch brought of one partition. Its batches stay packed
// until their reader gets to them.
type delivery struct {
	topic     string
	partition int32
	epoch     int32  // of the leader that wrote all of its batches
	packed    []byte // whole batches
	aborted   []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// next is the offset after all that has been unpacked, and end the one after all
	// that the fetch covered. Either may follow markers, aborted records or batches
	// that compaction has emptied.
	next, end int64
	// stable is how far the partition could be read at the time.
	stable int64

	// records is the committed data of the batches that were unpacked last. It is
	// valid until the next unpack or release.
	records []*kgo.Record
	room    *room
}

// newDelivery returns nil if the answer has nothing from the offset on.
func newDelivery(topic string, answer *kmsg.FetchResponseTopicPartition, offset int64) *delivery {
	size, end := measureBatches(answer.RecordBatches, len(answer.RecordBatches))
	if end <= offset {
		return nil
	}
	return &delivery{
		topic: topic, partition: answer.Partition, epoch: epochOf(answer.RecordBatches), packed: answer.RecordBatches[:size],
		aborted: answer.AbortedTransactions, next: offset, end: end, stable: answer.LastStableOffset,
	}
}

// Where the fields of a batch are. Before magic 2 it has no epoch and no delta, and
// the offset at its start is that of its last record.
const lengthAt, bodyAt, epochAt, magicAt, lastDeltaAt, deltaBytes = 8, 12, 12, 16, 23, 4

// epochOf returns the leader epoch of the first batch in data.
func epochOf(data []byte) int32 {
	if len(data) <= magicAt || data[magicAt] < 2 {
		return noEpoch
	}
	return int32(binary.BigEndian.Uint32(data[epochAt:]))
}

// measureBatches takes whole batches of one epoch until it has enough bytes, and returns
// their size and the offset after them. A broker may cut an answer's last batch short.
func measureBatches(data []byte, enough int) (size int, end int64) {
	for rest := data; size < enough && len(rest) > magicAt; rest = data[size:] {
		length := bodyAt + int64(binary.BigEndian.Uint32(rest[lengthAt:]))
		if length > int64(len(rest)) || epochOf(rest) != epochOf(data) {
			break
		}
		last := int64(binary.BigEndian.Uint64(rest))
		if rest[magicAt] >= 2 && length >= lastDeltaAt+deltaBytes {
			last += int64(binary.BigEndian.Uint32(rest[lastDeltaAt:]))
		}
		size += int(length)
		end = max(end, last+1)
	}
	return size, end
}

var errShortBatch = errors.New("it has fewer records than it says")

// unpack replaces records by those of the next batches, of which there may be none.
// The records before a damaged batch come first, and then the error.
func (d *delivery) unpack() error {
	enough := unpackBytes
	if len(d.aborted) > 0 {
		enough = len(d.packed) // the client follows transactions only within one call
	}
	size, end := measureBatches(d.packed, enough)
	if d.room == nil {
		d.room = rooms.Get().(*room)
	}
	d.room.reset()
	parsed, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{
			Topic: d.topic, Partition: d.partition, Offset: d.next, IsolationLevel: kgo.ReadCommitted(), Pools: []kgo.Pool{&d.room.slab},
		},
		&kmsg.FetchResponseTopicPartition{RecordBatches: d.packed[:size], AbortedTransactions: d.aborted}, d.room, nil)
	d.records = parsed.Records
	switch {
	case parsed.Err == nil && next >= end:
		d.packed = d.packed[size:]
		d.next = max(d.next, end)
	case len(d.records) > 0:
		d.next = d.records[len(d.records)-1].Offset + 1
	default:
		return finalf("topic %s, partition %d: the batch at offset %d cannot be read: %w", d.topic, d.partition, d.next, cmp.Or(parsed.Err, errShortBatch))
	}
	return nil
}

func (d *delivery) release() {
	if d.room != nil {
		d.room.reset() // or its records would keep the answer alive
		rooms.Put(d.room)
	}
	d.room, d.records = nil, nil
}

// room is the memory behind unpacked records.
type room struct {
	slab  slab
	bytes spareBytes
	codec kgo.Decompressor // unpacks into bytes, if they suffice
}

var rooms = sync.Pool{New: func() any {
	r := new(room)
	r.codec = kgo.DefaultDecompressor(&r.bytes)
	return r
}}

func (r *room) reset() {
	clear(r.slab)
	r.slab, r.bytes = r.slab[:0], r.bytes[:0]
}

// Decompress implements kgo.Decompressor.
func (r *room) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	data, err := r.codec.Decompress(packed, codec)
	if used := len(r.bytes) + len(data); used+bytes.MinRead <= cap(r.bytes) {
		r.bytes = r.bytes[:used]
	} else {
		r.bytes = make([]byte, 0, used+used/2+bytes.MinRead) // so that the next batch will fit
	}
	return data, err
}

// spareBytes is a kgo.PoolDecompressBytes that offers its spare capacity.
type spareBytes []byte

func (b *spareBytes) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	return (*b)[len(*b):]
}
func (*spareBytes) PutDecompressBytes([]byte) {}

// slab is a kgo.PoolRecords.
type slab []kgo.Record

func (s *slab) GetRecords(count int) []kgo.Record {
	if cap(*s)-len(*s) < count {
		*s = make(slab, 0, max(count+count/4, 2*cap(*s)))
	}
	first := len(*s)
	*s = (*s)[:first+count]
	return slices.Clip((*s)[first:])
}

func (*slab) PutRecords([]kgo.Record) {}
