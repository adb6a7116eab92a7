package kafka_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/testkit"
)

// eachReader runs a test for an input's source and a table's, on a topic "t" that has two records.
func eachReader(t *testing.T, test func(*testing.T, *kfake.Cluster, *testkit.Kafka, source.Source)) {
	t.Helper()
	for _, kind := range []string{"input", "table"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			brokers, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "t"))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(brokers.Close)
			k := testkit.KafkaAt(t, brokers.ListenAddrs()...)
			k.Produce("t", testkit.Record(0, "a", `{"n":1}`), testkit.Record(0, "b", `{"n":2}`))
			cluster, settings := connect(t, &config.Kafka{Brokers: k.Brokers}), config.Source{Topic: "t"}
			var src source.Source = kafka.Partition{Cluster: cluster, Source: settings}
			if kind == "table" {
				src = kafka.Topic{Cluster: cluster, Source: settings}
			}
			test(t, brokers, k, src)
		})
	}
}

func changeLeader(k *testkit.Kafka, brokers *kfake.Cluster) {
	k.Must(brokers.MoveTopicPartition("t", 0, 1-brokers.LeaderFor("t", 0)))
}

func TestATopicThatGainsAnIDIsTheSameTopic(t *testing.T) {
	eachReader(t, func(t *testing.T, _ *kfake.Cluster, k *testkit.Kafka, src source.Source) {
		_, end := readAll(t, open(t, src, source.Position{}), 1<<10)
		topic, err := connect(t, &config.Kafka{Brokers: k.Brokers}).Describe(t.Context(), "t")
		k.Must(err)
		end.Mark = strings.Replace(end.Mark, topic.ID, kafka.NoTopicID, 1)
		k.Produce("t", testkit.Record(0, "c", `{"n":3}`))
		if got, _ := readAll(t, open(t, src, end), 1<<10); !slices.Equal(got, []string{`{"n":3}`}) {
			t.Errorf("got %q", got)
		}
	})
}

func TestReadingGoesOnUnderANewLeader(t *testing.T) {
	eachReader(t, func(t *testing.T, brokers *kfake.Cluster, k *testkit.Kafka, src source.Source) {
		var unfenced atomic.Bool
		brokers.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if request.(*kmsg.FetchRequest).Topics[0].Partitions[0].CurrentLeaderEpoch < 0 {
				unfenced.Store(true)
			}
			return nil, nil, false
		})
		_, end := readAll(t, open(t, src, source.Position{}), 1<<10)
		for range 2 {
			changeLeader(k, brokers)
			k.Produce("t", testkit.Record(0, "c", `{}`))
		}
		if got, _ := readAll(t, open(t, src, end), 1<<10); len(got) != 2 || unfenced.Load() {
			t.Errorf("got %q; a fetch had no leader epoch: %t", got, unfenced.Load())
		}
	})
}

// truncate has a new leader say that it has only the first record of the old one.
func truncate(k *testkit.Kafka, brokers *kfake.Cluster) {
	brokers.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}},
		}
		return response, nil, true
	})
	changeLeader(k, brokers)
	k.Produce("t", testkit.Record(0, "c", `{}`))
}

func TestATruncatedLogIsDetected(t *testing.T) {
	eachReader(t, func(t *testing.T, brokers *kfake.Cluster, k *testkit.Kafka, src source.Source) {
		running := open(t, src, source.Position{})
		_, end := readAll(t, running, 1<<10)
		truncate(k, brokers)
		_, restarting := src.Open(t.Context(), end)
		for _, err := range []error{restarting, running.Wait(t.Context())} {
			if !errors.Is(err, source.ErrReplaced) || !strings.Contains(err.Error(), "truncated to offset 1") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestATableWhoseTopicIsTrimmedGoesOnFromATruncation(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	k := testkit.KafkaAt(t, brokers.ListenAddrs()...)
	k.Produce("t", testkit.Record(0, "a", `{"n":1}`))
	k.Produce("t", testkit.Record(0, "b", `{"n":2}`))
	src := kafka.Topic{Cluster: connect(t, &config.Kafka{Brokers: k.Brokers}), Source: config.Source{Topic: "t"}}
	_, end := readAll(t, open(t, src, source.Position{}), 1<<10)
	k.Must(brokers.DeleteRecords("t", 0, 1))
	truncate(k, brokers)
	if got, _ := readAll(t, open(t, src, end), 1<<10); !slices.Equal(got, []string{`{"n":2}`, `{}`}) {
		t.Errorf("got %q", got)
	}
}
