package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/zeebo/xxh3"
)

func valueAt(offset int64) string {
	return strings.Repeat(fmt.Sprint(xxh3.HashString(fmt.Sprint(offset))), int(offset%5))
}

// appendBatch writes count records from an offset on, and claims to end at end.
func appendBatch(dst []byte, first, count, end int64, codec kgo.Compressor) []byte {
	batch := kmsg.RecordBatch{FirstOffset: first, Magic: 2, LastOffsetDelta: int32(end - 1 - first), NumRecords: int32(count), ProducerID: -1}
	for i := range count {
		record := kmsg.Record{OffsetDelta: int32(i), Value: []byte(valueAt(first + i))}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	if codec != nil && count > 0 {
		packed, kind := codec.Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = packed, int16(kind)
	}
	const lengthAt, bodyAt, sumAt, summedAt = 8, 12, 17, 21
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[lengthAt:], uint32(len(data)-bodyAt))
	binary.BigEndian.PutUint32(data[sumAt:], crc32.Checksum(data[summedAt:], crc32.MakeTable(crc32.Castagnoli)))
	return append(dst, data...)
}

func unpackAll(data []byte, from int64) (offsets []int64, end int64, err error) {
	d := newDelivery("t", &kmsg.FetchResponseTopicPartition{RecordBatches: data}, from)
	if d == nil {
		return nil, from, nil
	}
	defer d.release()
	for d.next < d.end {
		if err := d.unpack(); err != nil {
			return offsets, d.next, err
		}
		for _, record := range d.records {
			offsets = append(offsets, record.Offset)
			if string(record.Value) != valueAt(record.Offset) {
				return offsets, d.next, fmt.Errorf("offset %d has %q", record.Offset, record.Value)
			}
		}
	}
	return offsets, d.end, nil
}

func TestDeliveryYieldsTheRecordsOfWholeBatches(t *testing.T) {
	codecs := []kgo.Compressor{lz4Frames{}, snappyBlocks{}}
	for _, kind := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.ZstdCompression()} {
		codec, err := kgo.DefaultCompressor(kind)
		if err != nil {
			t.Fatal(err)
		}
		codecs = append(codecs, codec)
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var (
			data []byte
			all  []int64
			end  int64
		)
		for range 1 + random.IntN(6) {
			count := []int64{0, 1, 30, 1700}[random.IntN(4)]
			first := end
			end += max(1, count+random.Int64N(3)) // compaction may have taken the last records
			data = appendBatch(data, first, count, end, codecs[random.IntN(len(codecs))])
			for i := range count {
				all = append(all, first+i)
			}
		}
		cut := appendBatch(nil, end, 2, end+2, nil)
		data = append(data, cut[:random.IntN(len(cut))]...)
		from := random.Int64N(end + 1)
		got, gotEnd, err := unpackAll(data, from)
		if want := slices.DeleteFunc(all, func(offset int64) bool { return offset < from }); err != nil || gotEnd != end || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %d records up to %d and %v, want %d up to %d", seed, len(got), gotEnd, err, len(want), end)
		}
	}
}

func TestRecordsBeforeADamagedBatchComeFirst(t *testing.T) {
	data := appendBatch(appendBatch(nil, 0, 2, 2, nil), 2, 2, 4, nil)
	data[len(data)-2]++
	if got, _, err := unpackAll(data, 0); len(got) != 2 || err == nil || !strings.Contains(err.Error(), "topic t, partition 0: the batch at offset 2") {
		t.Errorf("got %v and %v", got, err)
	}
}

// Any bytes must come to an end or to an error.
func FuzzDelivery(f *testing.F) {
	f.Add(appendBatch(appendBatch(nil, 0, 2, 2, nil), 2, 9, 12, lz4Frames{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if offsets, end, err := unpackAll(data, 0); err == nil && len(offsets) > 0 && slices.Max(offsets) >= end {
			t.Errorf("offsets %v pass the end, %d", offsets, end)
		}
	})
}
