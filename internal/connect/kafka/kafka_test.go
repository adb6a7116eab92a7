package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/testkit"
)

func connect(t *testing.T, cfg *config.Kafka) *kafka.Cluster {
	t.Helper()
	cluster, err := kafka.Connect(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Close() })
	return cluster
}

func open(t *testing.T, src source.Source, from source.Position) source.Waiter {
	t.Helper()
	reader, err := src.Open(t.Context(), from)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	return reader.(source.Waiter)
}

func readAll(t *testing.T, reader source.Reader, size int) (texts []string, end source.Position) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	for chunk := (source.Chunk{Size: size}); ; {
		if err := reader.Read(ctx, &chunk); errors.Is(err, io.EOF) {
			return texts, end
		} else if err != nil {
			t.Fatal(err)
		}
		chunk.Decode()
		for i, record := range chunk.Records {
			end = chunk.After(i)
			if !record.Tombstone {
				texts = append(texts, string(record.JSON))
			}
		}
	}
}

func isOutage(err error) bool {
	_, outage := errors.AsType[*connector.OutageError](err)
	return outage
}

func fake(t *testing.T) (*kfake.Cluster, *testkit.Kafka) {
	t.Helper()
	brokers, err := kfake.NewCluster(kfake.NumBrokers(2))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	return brokers, testkit.KafkaAt(t, brokers.ListenAddrs()...)
}

func TestPositions(t *testing.T) {
	_, k := fake(t)
	checkPositions(t, k)
}

func checkPositions(t *testing.T, k *testkit.Kafka) {
	topic, hourAgo := k.Topic("events", 1), time.Now().Add(-time.Hour)
	old := testkit.Record(0, "", "0")
	old.Timestamp = hourAgo.Add(-time.Hour)
	k.Produce(topic, old)
	k.Begin(topic, testkit.Record(0, "", "1"), testkit.Record(0, "k", ""))(true)
	k.Begin(topic, testkit.Record(0, "", "aborted"))(false)
	testkit.Eventually(t, "the markers are written", func() bool {
		ends, err := k.Admin.ListCommittedOffsets(t.Context(), topic)
		return err == nil && ends[topic][0].Offset == 6
	})
	partition := kafka.Partition{Cluster: connect(t, &config.Kafka{Brokers: k.Brokers}), Source: config.Source{Topic: topic}}
	var end source.Position
	for start, want := range map[string][]string{"": {"0", "1"}, "latest": nil, hourAgo.Format(time.RFC3339): {"1"}} {
		for _, size := range []int{1, 1 << 20} {
			var got []string
			partition.Source.Start = start
			got, end = readAll(t, open(t, partition, source.Position{}), size)
			if !slices.Equal(got, want) || end.Offset != 6 {
				t.Errorf("start %q: got %q up to %+v", start, got, end)
			}
		}
	}

	reader := open(t, partition, end)
	k.Produce(topic, testkit.Record(0, "", "2"))
	k.Must(reader.Wait(t.Context()))
	if got, _ := readAll(t, reader, 1); !slices.Equal(got, []string{"2"}) {
		t.Errorf("got %q after waiting", got)
	}

	refused := func(from source.Position, want string) {
		t.Helper()
		if _, err := partition.Open(t.Context(), from); err == nil || isOutage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a final error with %q", err, want)
		}
	}
	var cut kadm.Offsets
	cut.AddOffset(topic, 0, 7, -1)
	_, err := k.Admin.DeleteRecords(t.Context(), cut)
	k.Must(err)
	refused(end, topic+", partition 0: offset 6 is no longer in the log")
	k.Delete(topic)
	k.Create(topic, 1)
	refused(end, topic+" was deleted and made again")
	partition.Source.Topic = testkit.UniqueName("absent")
	refused(source.Position{}, partition.Source.Topic+" does not exist")
}

func TestATopicSaysHowManyRecordsAreAhead(t *testing.T) {
	_, k := fake(t)
	topic := k.Topic("rows", 2)
	k.Produce(topic, testkit.Record(0, "a", "1"), testkit.Record(0, "b", "2"), testkit.Record(1, "c", "3"))
	reader := open(t, kafka.Topic{Cluster: connect(t, &config.Kafka{Brokers: k.Brokers}), Source: config.Source{Topic: topic}}, source.Position{})
	for _, want := range []int64{2, 1, 0} {
		chunk := source.Chunk{Size: 1}
		k.Must(reader.Read(t.Context(), &chunk))
		if chunk.Ahead != want {
			t.Errorf("got %d ahead, want %d", chunk.Ahead, want)
		}
	}

	// Every other offset is a transaction's marker.
	topic = k.Topic("gaps", 1)
	for range 4 {
		k.Begin(topic, testkit.Record(0, "a", "1"))(true)
	}
	reader = open(t, kafka.Topic{Cluster: connect(t, &config.Kafka{Brokers: k.Brokers}), Source: config.Source{Topic: topic}}, source.Position{})
	chunk := source.Chunk{Size: 1}
	k.Must(reader.Read(t.Context(), &chunk))
	if chunk.Ahead != 3 {
		t.Errorf("got %d ahead among markers, want 3", chunk.Ahead)
	}
}

func TestDebeziumKeysHaveTheirLogicalTypes(t *testing.T) {
	const schema = `{"schema":{"type":"struct","fields":[{"field":"day","name":"io.debezium.time.Date"},` +
		`{"field":"n","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}}]},"payload":`
	_, k := fake(t)
	cluster := connect(t, &config.Kafka{Brokers: k.Brokers})
	for key, want := range map[string]string{
		schema + `{"day":19723,"n":"BNI="}}`:       `{"day":"2024-01-01","n":12.34}`,
		schema + `{"day":"x"}}`:                    `the key: day: "x" is not the integer`,
		`{"schema":null,"payload":{"day":19723}}`:  `{"day":19723}`,
		`{"schema":"public","payload":"a column"}`: `{"schema":"public","payload":"a column"}`,
		"plain": `"plain"`,
	} {
		topic, chunk := k.Topic("changes", 1), source.Chunk{Size: 1}
		k.Produce(topic, testkit.Record(0, key, ""))
		reader := open(t, kafka.Topic{Cluster: cluster, Source: config.Source{Topic: topic, Changelog: "debezium"}}, source.Position{})
		k.Must(reader.Read(t.Context(), &chunk))
		chunk.Decode()
		got := string(chunk.Records[0].Message.KeyValue(&chunk.Arena))
		if err := chunk.Records[0].Err; err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("key %s: got %s, want %s", key, got, want)
		}
	}
}

func TestAReaderFollowsTheLeaderAndTellsAnOutage(t *testing.T) {
	brokers, k := fake(t)
	topic := k.Topic("events", 1)
	reader := open(t, kafka.Partition{Cluster: connect(t, &config.Kafka{Brokers: k.Brokers}), Source: config.Source{Topic: topic}}, source.Position{})
	for node := range int32(2) {
		k.Must(brokers.MoveTopicPartition(topic, 0, node))
		k.Produce(topic, testkit.Record(0, "", "{}"))
		k.Must(reader.Wait(t.Context()))
		if got, _ := readAll(t, reader, 1); len(got) != 1 {
			t.Errorf("got %q from broker %d", got, node)
		}
	}
	k.Delete(topic)
	brokers.Close()
	if err := reader.Probe(t.Context()); !isOutage(err) {
		t.Errorf("got %v, want an outage", err)
	}
}

func TestALaggingBrokerGivesNoDefaultLimit(t *testing.T) {
	brokers, k := fake(t)
	topic := k.Topic("events", 1)
	brokers.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ErrorCode: kerr.UnknownTopicOrPartition.Code},
		}
		return response, nil, true
	})
	if limit, err := connect(t, &config.Kafka{Brokers: k.Brokers}).MaxRecordBytes(t.Context(), topic); !isOutage(err) {
		t.Errorf("got %d and %v, want an outage", limit, err)
	}
}

func encode(out config.Output, text string, message *event.Message) ([]*kgo.Record, error) {
	return encodeWithin(0, out, text, message)
}

func encodeWithin(limit int, out config.Output, text string, message *event.Message) ([]*kgo.Record, error) {
	layout := new(event.Layout)
	output, err := record.NewOutput(&out, layout)
	if err != nil {
		return nil, err
	}
	encoder := kafka.NewEncoder(output, kafka.Target{MaxRecordBytes: limit})
	e := event.NewBatch(layout).Add()
	if err := e.Load([]byte(text)); err != nil {
		return nil, err
	}
	e.Message = message
	data, err := encoder.Append(nil, e)
	defer clear(data) // the records must not share it
	unframed, _ := kafka.Records(out.Topic, data)
	var records []*kgo.Record
	for i := range unframed {
		records = append(records, &unframed[i])
	}
	return records, err
}

func TestRecordsKeepWhatTheMessageHad(t *testing.T) {
	const text = `{"id":"a\"b","n":1.0,"none":null}`
	message := &event.Message{Key: []byte("in"), Timestamp: 5e9, Headers: []event.Header{
		{Name: "trace", Value: []byte("t")}, {Name: "__value_schema_id", Value: []byte{1}}, {Name: "nil"},
	}}
	for want, key := range map[string][]string{
		"in": nil, `a"b`: {"id"}, "": {"none"}, "t": {"_headers.trace"}, `{"n":1.0,"_key":"in"}`: {"n", "_key"},
	} {
		records, err := encode(config.Output{Topic: "out", Key: key}, text, message)
		if err != nil || len(records) != 1 {
			t.Fatalf("got %v, %v", records, err)
		}
		r := records[0]
		if string(r.Key) != want || (r.Key == nil) != (want == "") || string(r.Value) != text || r.Timestamp.Unix() != 5 ||
			fmt.Sprint(r.Headers) != "[{trace [116]} {nil []}]" || r.Headers[1].Value != nil {
			t.Errorf("key %q: got %+v", key, r)
		}
	}
}
