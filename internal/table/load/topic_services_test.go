//go:build services

package load_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/testkit"
)

const one, two = `{"v":1}`, `{"v":2}`

func TestF1ATopicEndsInAMarker(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.Begin(r.spec.Topic, testkit.Record(0, "a", one))(true)
	r.Begin(r.spec.Topic, testkit.Record(1, "b", one))(false)
	r.start()
	r.want("a", one, "b", "unknown_key")
}

func TestF2PartitionsWithNothingAtTheirEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, "cleanup.policy=compact,delete", "segment.ms=100", "min.cleanable.dirty.ratio=0")
	r.put(1, "gone", one)
	r.put(2, "a", one)
	r.put(2, "b", one)
	r.put(2, "b", "")
	// An aborted record in a new segment lets the cleaner at the rest.
	roller := testkit.Record(2, "c", one)
	roller.Timestamp = time.Now().Add(time.Second)
	r.Begin(r.spec.Topic, roller)(false)
	var cut kadm.Offsets
	cut.AddOffset(r.spec.Topic, 1, 1, -1)
	_, err := r.Admin.DeleteRecords(t.Context(), cut)
	r.Must(err)
	testkit.Eventually(t, "the cleaner has run", func() bool { return len(r.Committed(r.spec.Topic, 1)) == 2 })
	r.start()
	r.want("a", one, "b", "deleted", "c", "unknown_key", "gone", "unknown_key")
}

func TestF3AnOpenTransactionDelaysTheLoad(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.put(1, "k", one)
	end := r.Begin(r.spec.Topic, testkit.Record(1, "other", one))
	r.Begin(r.spec.Topic, testkit.Record(1, "k", two))(true)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for t.Context().Err() == nil && !r.log.has("partition 1") {
			time.Sleep(20 * time.Millisecond)
		}
		end(false)
	}()
	r.start()
	r.want("k", two, "other", "unknown_key")
	if !t.Failed() {
		<-ended // the reader may hear of the abort before the writer does
	}
}

func (r *rig) publish(count int, partitions int32) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = testkit.Record(int32(i)%partitions, strconv.Itoa(i), fmt.Sprintf(`{"id":%d,"name":"customer number %d","tier":"gold"}`, i, i))
	}
	r.Produce(r.spec.Topic, records...)
}

func TestF4TheLastRowIsThereAtTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	r.publish(200_000, 4)
	r.start()
	r.want("199999", `{"id":199999,"name":"customer number 199999","tier":"gold"}`)
	if rows := r.figures().Rows; rows != 200_000 {
		t.Errorf("got %d rows", rows)
	}
}

func TestF8ATopicIsMadeAgain(t *testing.T) {
	t.Parallel()
	for _, running := range []bool{true, false} {
		r := newRig(t, 2)
		r.publish(500, 2)
		if r.start(); !running {
			r.stop()
		}
		r.Delete(r.spec.Topic)
		r.Create(r.spec.Topic, 1)
		r.put(0, "a", one)
		r.put(0, "b", two)
		if running {
			r.await("b", two)
		} else {
			r.start()
		}
		if r.want("a", one, "b", two); r.figures().Rows != 2 {
			t.Errorf("running %t: got %d rows", running, r.figures().Rows)
		}
	}
}

func TestKeptRowsAreReadAfreshOnlyIfTheyMustBe(t *testing.T) {
	t.Parallel()
	for life, afresh := range map[string]bool{"86400000": false, "1": true} {
		r := newRig(t, 2, "cleanup.policy=compact", "delete.retention.ms="+life)
		r.put(0, "a", one)
		r.put(1, "b", one)
		r.start()
		r.stop()
		r.put(0, "a", two)
		r.start()
		if r.want("a", two, "b", one); r.log.has("afresh") != afresh {
			t.Errorf("tombstones live %s ms: the log has %s", life, &r.log.text)
		}
	}
}

func (r *rig) trim(partition int32, offset int64) {
	var cut kadm.Offsets
	cut.AddOffset(r.spec.Topic, partition, offset, -1)
	_, err := r.Admin.DeleteRecords(r.tb.Context(), cut)
	r.Must(err)
}

func TestKeptRowsOutliveRetention(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"delete", "compact,delete"} {
		r := newRig(t, 1, "cleanup.policy="+policy, "delete.retention.ms=1")
		r.put(0, "a", one)
		r.start()
		r.stop()
		r.trim(0, 1)
		r.put(0, "b", one)
		r.start()
		r.want("a", one, "b", one)

		r.stop()
		r.put(0, "unread", one)
		r.trim(0, 3)
		r.put(0, "c", one)
		r.start()
		r.want("a", one, "b", one, "c", one)
		if !r.log.has("offsets 2 to 2 were deleted before they were read") {
			t.Errorf("the log has %s", &r.log.text)
		}
	}
}

func TestAKeyThatMovesToAnAddedPartitionKeepsItsLatestRow(t *testing.T) {
	t.Parallel()
	r, base := newRig(t, 3), time.Now()
	for i, record := range []*kgo.Record{
		testkit.Record(0, "up", one), testkit.Record(2, "down", one), testkit.Record(0, "gone up", one), testkit.Record(2, "gone down", one),
		testkit.Record(2, "up", two), testkit.Record(0, "down", two), testkit.Record(2, "gone up", ""), testkit.Record(0, "gone down", ""),
	} {
		record.Timestamp = base.Add(time.Duration(i) * time.Millisecond)
		r.Produce(r.spec.Topic, record)
	}
	r.start()
	r.want("up", two, "down", two, "gone up", "deleted", "gone down", "deleted")
}

func TestLatestIsChosenOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.spec.Start = "latest"
	r.put(1, "old", one)
	r.start()
	r.stop()
	r.put(1, "new", two)
	r.start()
	r.want("old", "unknown_key", "new", two)
}

func TestRowsArriveWithoutAProbe(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.start()
	r.put(0, "a", "{\n  \"v\": 1\n}")
	r.await("a", one)
	r.put(0, "bad", "{")
	r.put(0, "a", "")
	r.await("a", "deleted")
	if !r.log.has("partition 0, offset 1") {
		t.Errorf("the log has %s", &r.log.text)
	}
}

func TestAddedPartitionsAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.spec.MaxStale = time.Second // which has it probe
	r.start()
	_, err := r.Admin.CreatePartitions(t.Context(), 1, r.spec.Topic)
	r.Must(err)
	testkit.Eventually(t, "the partition takes a row", func() bool {
		record := testkit.Record(1, "a", one)
		record.Topic = r.spec.Topic
		return r.Client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), record).FirstErr() == nil
	})
	r.await("a", one)
}

func TestTombstonesFindRowsKeyedByAField(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.spec.Key = []string{"v"}
	r.put(0, "3", `{"v":3}`)
	r.put(0, "a", one)
	r.put(0, "b", two)
	r.start()
	r.stop()
	for _, key := range []string{"a", "2", "3"} {
		r.put(0, key, "")
	}
	r.start()
	r.want("1", "deleted", "2", two, "3", "deleted")
	if r.log.has("afresh") {
		t.Errorf("the log has %s", &r.log.text)
	}
}

func TestDebeziumKeys(t *testing.T) {
	t.Parallel()
	for _, key := range [][]string{nil, {"a", "b"}} {
		r := newRig(t, 1)
		r.spec.Changelog, r.spec.Key = "debezium", key
		const wrapped = `{"schema":{"type":"struct"},"payload":{"a":1,"b":"x"}}`
		r.put(0, wrapped, `{"op":"c","after":{"a":1,"b":"x"}}`)
		r.start()
		r.want("\x011\x01x", `{"a":1,"b":"x"}`)
		r.put(0, wrapped, `{"op":"d","before":null}`)
		r.await("\x011\x01x", "deleted")
	}
}

func TestVersionsByTimestamp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.spec.Versioned = true
	base := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i, value := range []string{one, two, ""} {
		record := testkit.Record(0, "k", value)
		record.Timestamp = base.Add(time.Duration(i) * time.Minute)
		r.Produce(r.spec.Topic, record)
	}
	r.start()
	for i, want := range []string{"not_yet_valid", one, two, "deleted"} {
		if got := r.at("k", event.TimeOf(base.Add(time.Duration(i-1)*time.Minute))); got != want {
			t.Errorf("minute %d has %s, want %s", i-1, got, want)
		}
	}
}

func TestAShardKeepsItsOwnKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.owns = func(key []byte) bool { return string(key) == "mine" }
	r.put(0, "yours", one)
	r.put(0, "mine", two)
	r.start()
	r.want("mine", two, "yours", "unknown_key")
}

func TestRepublishingDoesNotGrowATable(t *testing.T) {
	t.Parallel()
	// With several partitions a row's later time is stored, and the earlier is dead until a compaction.
	for partitions, percent := range map[int32]int64{1: 100, 2: 220} {
		r := newRig(t, partitions)
		r.spec.Key = []string{"name"}
		r.publish(10_000, partitions)
		r.start()
		before := r.figures()
		for range 10 {
			r.publish(10_000, partitions)
		}
		r.feeds[0].Hurry()
		r.Must(r.feeds.CatchUp(t.Context()))
		if after := r.figures(); after.Rows != before.Rows || after.Bytes > before.Bytes*percent/100 {
			t.Errorf("with %d partitions, the table went from %+v to %+v", partitions, before, after)
		}
	}
}

func TestATopicOfRepeatedKeysLeavesNoLargeIndex(t *testing.T) {
	t.Parallel()
	load := func(rounds int) report.Table {
		r := newRig(t, 1)
		for range rounds {
			r.publish(40_000, 1)
		}
		r.start()
		return r.figures()
	}
	if once, repeated := load(1), load(12); repeated.Rows != once.Rows || repeated.Bytes > once.Bytes*3/2 {
		t.Errorf("published once, the table is %+v; twelve times, %+v", once, repeated)
	}
}

func BenchmarkLoadAMillionRows(b *testing.B) {
	r := newRig(b, 4)
	r.spec.Key = []string{"id"}
	r.publish(1_000_000, 4)
	for b.Loop() {
		r.dir = b.TempDir()
		r.start()
	}
}
