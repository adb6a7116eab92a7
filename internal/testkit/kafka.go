package testkit

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Patience is how long a test waits for a real service to do something.
const Patience = 30 * time.Second

// Kafka is a cluster that a test may share with others.
type Kafka struct {
	Brokers []string
	Admin   *kadm.Client

	t      testing.TB
	client *kgo.Client
}

// RealKafka returns the cluster of scripts/kafka.sh.
func RealKafka(t testing.TB) *Kafka {
	t.Helper()
	return KafkaAt(t, strings.Split(Service(t, "GARNISH_TEST_KAFKA"), ",")...)
}

// KafkaAt returns the cluster that has these brokers.
func KafkaAt(t testing.TB, brokers ...string) *Kafka {
	t.Helper()
	k := &Kafka{Brokers: brokers, t: t}
	k.client = k.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	k.Admin = kadm.NewClient(k.client)
	return k
}

// Must ends the test on an error.
func (k *Kafka) Must(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

// Client returns a client that is closed when the test ends.
func (k *Kafka) Client(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	defaults := []kgo.Opt{kgo.SeedBrokers(k.Brokers...), kgo.MetadataMinAge(20 * time.Millisecond), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(20)}
	client, err := kgo.NewClient(append(defaults, options...)...)
	k.Must(err)
	k.t.Cleanup(client.Close)
	return client
}

// UniqueName returns a name for a topic or group that no other test has.
func UniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// Topic makes a topic that is deleted when the test ends, and returns its name.
// Settings are written as "cleanup.policy=compact".
func (k *Kafka) Topic(prefix string, partitions int32, settings ...string) string {
	k.t.Helper()
	name := UniqueName(prefix)
	k.Create(name, partitions, settings...)
	k.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = k.Admin.DeleteTopic(ctx, name) // the test may have done so, or stopped the broker
	})
	return name
}

// Create makes a topic, and returns once every broker knows it and its partitions
// have leaders.
func (k *Kafka) Create(name string, partitions int32, settings ...string) {
	k.t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	var id kadm.TopicID
	Eventually(k.t, "topic "+name+" is made", func() bool {
		made, err := k.Admin.CreateTopic(k.t.Context(), partitions, -1, configs, name)
		id = made.ID
		if !errors.Is(err, kerr.TopicAlreadyExists) { // an earlier one is being deleted
			k.Must(err)
		}
		return err == nil
	})
	k.awaitBrokers(name, id)
	Eventually(k.t, "topic "+name+" has leaders", func() bool {
		ends, err := k.Admin.ListEndOffsets(k.t.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == int(partitions)
	})
}

// Delete deletes a topic, and returns once every broker knows.
func (k *Kafka) Delete(name string) {
	k.t.Helper()
	_, err := k.Admin.DeleteTopic(k.t.Context(), name)
	k.Must(err)
	k.awaitBrokers(name, kadm.TopicID{})
	k.client.PurgeTopicsFromClient(name)
}

// awaitBrokers returns once every broker has this ID for a topic, or has no such
// topic if the ID is zero. The controller answers a change before brokers apply it.
func (k *Kafka) awaitBrokers(name string, id kadm.TopicID) {
	k.t.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	lags := func(broker kmsg.MetadataResponseBroker) bool {
		view, err := request.RequestWith(k.t.Context(), k.client.Broker(int(broker.NodeID)))
		return err != nil || view.Topics[0].TopicID != id
	}
	Eventually(k.t, "every broker has heard of the change to topic "+name, func() bool {
		cluster, err := request.RequestWith(k.t.Context(), k.client)
		return err == nil && !slices.ContainsFunc(cluster.Brokers, lags)
	})
}

// Record returns a record for a partition. An empty key is none, and an empty
// value is a tombstone.
func Record(partition int32, key, value string) *kgo.Record {
	record := &kgo.Record{Partition: partition}
	if key != "" {
		record.Key = []byte(key)
	}
	if value != "" {
		record.Value = []byte(value)
	}
	return record
}

// Produce writes records to the partitions that they name.
func (k *Kafka) Produce(topic string, records ...*kgo.Record) {
	k.t.Helper()
	k.produce(k.client, topic, records)
}

func (k *Kafka) produce(client *kgo.Client, topic string, records []*kgo.Record) {
	k.t.Helper()
	for _, record := range records {
		record.Topic = topic
	}
	k.Must(client.ProduceSync(k.t.Context(), records...).FirstErr())
}

// Begin is Produce in a transaction, which stays open until end is called.
func (k *Kafka) Begin(topic string, records ...*kgo.Record) (end func(commit bool)) {
	k.t.Helper()
	client := k.Client(kgo.TransactionalID(UniqueName("writer")), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	k.Must(client.BeginTransaction())
	k.produce(client, topic, records)
	return func(commit bool) {
		k.t.Helper()
		k.Must(client.EndTransaction(k.t.Context(), kgo.TransactionEndTry(commit)))
	}
}

// Committed reads a topic committed, from its start, until it has count records
// or more and has seen all that was stable when it got that many.
func (k *Kafka) Committed(topic string, count int) (records []*kgo.Record) {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), Patience)
	defer cancel()
	client := k.Client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	next := map[int32]int64{}
	poll := func() {
		k.t.Helper()
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			k.t.Fatalf("topic %s has %d committed records, want %d", topic, len(records), count)
		}
		for record := range fetches.RecordsAll() {
			next[record.Partition] = record.Offset + 1
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
		}
	}
	for len(records) < count {
		poll()
	}
	ends, err := k.Admin.ListCommittedOffsets(ctx, topic)
	k.Must(err)
	starts, err := k.Admin.ListStartOffsets(ctx, topic)
	k.Must(err)
	for partition, end := range ends[topic] {
		for max(next[partition], starts[topic][partition].Offset) < end.Offset {
			poll()
		}
	}
	return records
}

// Eventually returns once holds is true, and fails the test after Patience.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
