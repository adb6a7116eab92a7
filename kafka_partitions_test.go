package garnish_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

const (
	defaultTasks = 8
	countByUser  = `
inputs: {e: {topic: in, time: t}}
steps: [{name: f, features: {key: user, into: ., compute: {n: {fn: count, over: 24h}}}}]
outputs: {o: {topic: out}}
`
	users = 7
)

// sendVisits spreads the events numbered from up to end over some partitions of the topic "in".
func sendVisits(kafka *testkit.Kafka, partitions int32, from, end int) {
	random := rand.New(rand.NewPCG(uint64(from), 0))
	var records []*kgo.Record
	for id := from; id < end; id++ {
		at := time.Date(2024, 1, 1, 0, 0, id, 0, time.UTC).Format(time.RFC3339)
		records = append(records, testkit.Record(random.Int32N(partitions), "", fmt.Sprintf(`{"id":%d,"user":%d,"t":%q}`, id, id%users, at)))
	}
	kafka.Produce("in", records...)
}

// expectVisits wants each event once, counted as in one sorted file.
func expectVisits(t *testing.T, kafka *testkit.Kafka, count int) {
	t.Helper()
	seen := map[int]bool{}
	for _, record := range kafka.Committed("out", count) {
		var got struct{ ID, N int }
		kafka.Must(json.Unmarshal(record.Value, &got))
		if want := got.ID/users + 1; got.N != want || seen[got.ID] {
			t.Fatalf("event %d is counted as %d, want %d once", got.ID, got.N, want)
		}
		seen[got.ID] = true
	}
}

func countRequests(brokers *kfake.Cluster, key kmsg.Key) *atomic.Int64 {
	count := new(atomic.Int64)
	brokers.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		count.Add(1)
		return nil, nil, false
	})
	return count
}

// offsetsIn counts a topic's records and transaction markers.
func offsetsIn(brokers *kfake.Cluster, topic string) (count int64) {
	for _, partition := range brokers.PartitionInfos(topic) {
		count += partition.HighWatermark
	}
	return count
}

func TestABacklogCostsTheSameHoweverManyPartitionsHoldIt(t *testing.T) {
	t.Parallel()
	const partitions, events = 256, 5000
	brokers, kafka := startBrokers(t, "out")
	kafka.Create("in", partitions)
	sendVisits(kafka, partitions, 0, events)
	transactions := countRequests(brokers, kmsg.EndTxn)
	runToEnd(t, kafka, t.TempDir(), countByUser+"commit_interval: 10m")
	expectVisits(t, kafka, events)
	// Each task fences and commits, and may find a transaction full. Each sender has some marks for each receiver.
	if got, most := transactions.Load(), int64(2*defaultTasks*4); got > most {
		t.Errorf("there were %d transactions, want at most %d", got, most)
	}
	if got, most := offsetsIn(brokers, "g-f-repartition"), int64(events+defaultTasks*defaultTasks*8); got > most {
		t.Errorf("the repartition topic has %d offsets, want at most %d", got, most)
	}
}

func TestPositionsOutlastAddedPartitionsAndALostFolder(t *testing.T) {
	t.Parallel()
	_, kafka := startBrokers(t, "out")
	kafka.Create("in", 3)
	sent := 0
	for _, partitions := range []int32{3, 11, 11, 30} {
		_, err := kafka.Admin.UpdatePartitions(t.Context(), int(partitions), "in")
		kafka.Must(err)
		informed := testkit.KafkaAt(t, kafka.Brokers...) // an older client goes by what it has cached
		sendVisits(informed, partitions, sent, sent+300)
		sent += 300
		runToEnd(t, kafka, t.TempDir(), countByUser)
		expectVisits(t, kafka, sent)
	}
	offsets, err := kafka.Admin.FetchOffsets(t.Context(), "g")
	kafka.Must(err)
	var committed int64
	for _, offset := range offsets["in"] {
		committed += max(offset.At, 0)
	}
	if committed != int64(sent) {
		t.Errorf("the group's offsets add up to %d, want %d", committed, sent)
	}
}

// startLive runs a pipeline until the test ends.
func startLive(t *testing.T, kafka *testkit.Kafka, settings string) {
	t.Helper()
	pipeline, done := parseOn(t, kafka, settings), make(chan struct{})
	options := garnish.Options{StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	go func() {
		defer close(done)
		if _, err := pipeline.Run(t.Context(), options); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-done })
}

func TestAnIdlePipelineWritesOnlyItsSendersHeartbeats(t *testing.T) {
	t.Parallel()
	const partitions, rounds = 256, 3
	brokers, kafka := startBrokers(t, "out")
	kafka.Create("in", partitions)
	sendVisits(kafka, partitions, 0, 100)
	startLive(t, kafka, countByUser)
	expectVisits(t, kafka, 100)

	var heartbeats, others atomic.Int64
	brokers.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if strings.HasPrefix(request.(*kmsg.EndTxnRequest).TransactionalID, "g-task-") {
			heartbeats.Add(1)
		} else {
			others.Add(1)
		}
		return nil, nil, false
	})
	began, before := time.Now(), offsetsIn(brokers, "g-f-repartition")
	testkit.Eventually(t, "the senders have gone on saying that they are there", func() bool {
		return time.Since(began) > rounds*time.Second && heartbeats.Load() > rounds*defaultTasks
	})
	written := offsetsIn(brokers, "g-f-repartition") - before
	if most := (heartbeats.Load() + 2*defaultTasks) * 2 * defaultTasks; written > most { // a mark and a marker for each receiver
		t.Errorf("%d heartbeats took %d offsets, want at most %d", heartbeats.Load(), written, most)
	}
	if most := defaultTasks * int64(2+time.Since(began)/(5*time.Second)); others.Load() > most {
		t.Errorf("the last stage committed %d times, want at most %d", others.Load(), most)
	}
}

func TestInstancesShareManyPartitionsAndFindMore(t *testing.T) {
	t.Parallel()
	_, kafka := startBrokers(t, "out")
	kafka.Create("in", 12)
	sendVisits(kafka, 12, 0, 500)
	startLive(t, kafka, countByUser)
	startLive(t, kafka, countByUser)
	expectVisits(t, kafka, 500)
	testkit.Eventually(t, "both instances have joined, and every partition has an owner", func() bool {
		groups, err := kafka.Admin.DescribeGroups(t.Context(), "g")
		owned := groups.AssignedPartitions()
		return err == nil && len(groups["g"].Members) == 2 && len(owned["in"]) == 12 && len(owned["g-f-repartition"]) == defaultTasks
	})
	_, err := kafka.Admin.UpdatePartitions(t.Context(), 21, "in")
	kafka.Must(err)
	informed := testkit.KafkaAt(t, kafka.Brokers...)
	informed.Produce("in", testkit.Record(20, "", fmt.Sprintf(`{"id":500,"user":%d,"t":"2024-01-01T01:00:00Z"}`, 500%users)))
	expectVisits(t, kafka, 501)
}

func TestAStatelessTaskReadsAllOfItsPartitions(t *testing.T) {
	t.Parallel()
	const copying = "inputs: {e: {topic: in}}\noutputs: {o: {topic: out}}"
	_, kafka := startBrokers(t, "out")
	kafka.Create("in", 20)
	for sent := 0; sent < 400; sent += 200 {
		sendVisits(kafka, 20, sent, sent+200)
		runToEnd(t, kafka, t.TempDir(), copying)
	}
	var values []string
	for _, record := range kafka.Committed("out", 400) {
		values = append(values, string(record.Value))
	}
	slices.Sort(values)
	if distinct := len(slices.Compact(slices.Clone(values))); len(values) != 400 || distinct != 400 {
		t.Errorf("got %d events, %d of them distinct", len(values), distinct)
	}

	text := fmt.Appendf(nil, "kafka: {brokers: %q, group: g, tasks: 12}\n%s", kafka.Brokers[0], copying)
	pipeline, err := garnish.Parse(text, "p.yaml")
	kafka.Must(err)
	_, err = pipeline.Run(t.Context(), garnish.Options{UntilEnd: true, StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err == nil || !strings.Contains(err.Error(), "shared among 8 tasks") {
		t.Errorf("raising kafka.tasks gave %v", err)
	}
}

func TestAChangelogThatTheUserHasMadeGetsATaskForEachPartition(t *testing.T) {
	t.Parallel()
	brokers, kafka := startBrokers(t, "out")
	kafka.Create("in", 10)
	kafka.Create("g-changelog", 10, "cleanup.policy=compact")
	sendVisits(kafka, 10, 0, 100)
	runToEnd(t, kafka, t.TempDir(), countByUser)
	expectVisits(t, kafka, 100)
	if brokers.PartitionInfo("g-changelog", 9).HighWatermark == 0 {
		t.Error("the last task has not run")
	}
}
