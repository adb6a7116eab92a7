//go:build services

package kafka_test

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/testkit"
)

func TestAStartTimePassesMarkersAndAbortedRecords(t *testing.T) {
	t.Parallel()
	k, noon := testkit.RealKafka(t), time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	topic := k.Topic("events", 2, "retention.ms=-1")
	at := func(partition int32, hours time.Duration, value string) *kgo.Record {
		record := testkit.Record(partition, "", value)
		record.Timestamp = noon.Add(hours * time.Hour)
		return record
	}
	k.Begin(topic, at(0, 1, "aborted"))(false)
	k.Begin(topic, at(0, -3, "early"), at(1, -3, "early"))(true)
	testkit.Eventually(t, "the markers are written", func() bool {
		ends, err := k.Admin.ListCommittedOffsets(t.Context(), topic)
		return err == nil && ends[topic][0].Offset == 4 && ends[topic][1].Offset == 2
	})
	k.Produce(topic, at(0, -2, "early"), at(0, 0, "first"), at(0, -1, "behind it"), at(1, -2, "early"))

	cluster := connect(t, &config.Kafka{Brokers: k.Brokers})
	from := config.Source{Topic: topic, Start: noon.Format(time.RFC3339)}
	for _, src := range []source.Source{kafka.Topic{Cluster: cluster, Source: from}, kafka.Partition{Cluster: cluster, Source: from}} {
		if got, _ := readAll(t, open(t, src, source.Position{}), 1); !slices.Equal(got, []string{"first", "behind it"}) {
			t.Errorf("%T: got %q", src, got)
		}
	}
}

// The cleaner spares the active segment, so the last offset can be lost only if
// that is empty. A broker starts a segment before it sees that a batch is a
// producer's retry, and the cleaner removes records that have no key.
func TestF2TheLastBatchWasEmptiedByCompaction(t *testing.T) {
	t.Parallel()
	k := testkit.RealKafka(t)
	topic := k.Topic("rows", 1, "segment.ms=600000", "min.cleanable.dirty.ratio=0")
	k.Produce(topic, testkit.Record(0, "a", "kept"))
	producer := k.Client()
	for _, stamp := range []time.Time{time.Now(), time.Now().Add(20 * time.Minute)} {
		sendFirstBatch(t, k, producer, topic, stamp)
	}
	_, err := k.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, topic)
	k.Must(err)

	cluster, from := connect(t, &config.Kafka{Brokers: k.Brokers}), config.Source{Topic: topic}
	for _, src := range []source.Source{kafka.Topic{Cluster: cluster, Source: from}, kafka.Partition{Cluster: cluster, Source: from}} {
		testkit.Eventually(t, "only the row with a key is left", func() bool {
			got, end := readAll(t, open(t, src, source.Position{}), 1)
			if end.Offset != 2 {
				t.Fatalf("%T: got %q up to %+v", src, got, end)
			}
			return slices.Equal(got, []string{"kept"})
		})
	}
}

// sendFirstBatch sends one record with no key, always with sequence number 0.
func sendFirstBatch(t *testing.T, k *testkit.Kafka, producer *kgo.Client, topic string, stamp time.Time) {
	const lengthEnd, checksumEnd = 12, 21
	id, epoch, err := producer.ProducerID(t.Context())
	k.Must(err)
	record := kmsg.Record{Value: []byte("lost")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := (&kmsg.RecordBatch{
		Magic: 2, FirstTimestamp: stamp.UnixMilli(), MaxTimestamp: stamp.UnixMilli(),
		ProducerID: id, ProducerEpoch: epoch, NumRecords: 1, Records: record.AppendTo(nil),
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[lengthEnd-4:], uint32(len(batch)-lengthEnd))
	binary.BigEndian.PutUint32(batch[checksumEnd-4:], crc32.Checksum(batch[checksumEnd:], crc32.MakeTable(crc32.Castagnoli)))

	topics, err := k.Admin.ListTopics(t.Context(), topic)
	k.Must(err)
	request := kmsg.NewPtrProduceRequest()
	request.Acks = -1
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, TopicID: topics[topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}}
	response, err := request.RequestWith(t.Context(), producer.Broker(int(topics[topic].Partitions[0].Leader)))
	k.Must(err)
	k.Must(kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
}
