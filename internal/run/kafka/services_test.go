//go:build services && unix

package kafka_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/proxytest"
)

const (
	copying = `
inputs: {in: {topic: "@in"}}
outputs: {out: {topic: "@out"}}
`
	waiting = copying + `
tables: {rows: {topic: "@rows", key: k}}
steps: [{join: {table: rows, key: k, into: row, wait: 1h}}]
`
	byEventTime = `
inputs: {in: {topic: "@in", time: t, idle: 200ms}}
outputs: {out: {topic: "@out"}}
tables: {rows: {topic: "@rows", key: k, sharded: true}}
steps: [{join: {table: rows, key: k, into: row, wait: {for: 1h, clock: event}}}]
`
)

func sharded(pipeline string) string {
	return strings.Replace(pipeline, "key: k}}", "key: k, sharded: true}}", 1)
}

func at(id int, clock string) string {
	return fmt.Sprintf(`{"id":%d,"k":"k%[1]d","t":"2024-01-01T%s:00Z"}`, id, clock)
}

func TestFiveTopicsExample(t *testing.T) {
	r, example := newRig(t), "../../../examples/five-topics"
	r.topics(2, "enriched", "unmatched")
	for _, topic := range []string{"orders", "customers", "products", "stores", "regions", "rates"} {
		lines, err := os.ReadFile(filepath.Join(example, "data", topic+".jsonl"))
		r.Must(err)
		r.topics(2, topic)
		r.send(topic, 1, strings.Split(strings.TrimSpace(string(lines)), "\n")...)
	}
	text, err := os.ReadFile(filepath.Join(example, "pipeline.yaml"))
	r.Must(err)
	r.Must(os.WriteFile(filepath.Join(r.dir, "pipeline.yaml"), text, 0o666))
	a := r.start("a").says("running on the kafka runner")
	r.expect("enriched", "100", "101")
	r.send("customers", 0, `{"id":3,"name":"Cy"}`)
	var all []byte
	for _, record := range r.Committed(r.name("enriched"), 3) {
		all = append(all, record.Value...)
	}
	for _, want := range []string{`"eur":9}`, `"eur":20}`, `"eur":4.5}`, `"Cy"`} {
		if !strings.Contains(string(all), want) {
			t.Errorf("the output lacks %s: %s", want, all)
		}
	}
	a.stop()
}

func TestStateIsRestoredFromTheChangelog(t *testing.T) {
	r := newRig(t)
	r.topics(1, "rows")
	r.Create(r.name("in"), 1, "max.message.bytes=8000000")
	r.Create(r.name("out"), 1, "max.message.bytes=8000000")
	r.pipeline(waiting)
	r.send("in", 0, `{"id":1,"k":"a"}`)
	large := &kgo.Record{Topic: r.name("in"), Value: []byte(`{"id":2,"k":"b","pad":"` + strings.Repeat("x", 5<<20) + `"}`)}
	r.Must(r.Client(kgo.ProducerBatchMaxBytes(7<<20)).ProduceSync(t.Context(), large).FirstErr())
	r.start("a", "--until-end").exits(0)
	r.start("a", "--until-end").exits(0).says("(restored: 1) (parked: 2)") // only its own marker
	r.send("rows", 0, `{"k":"a","v":"A"}`, `{"k":"b","v":"B"}`)
	r.start("elsewhere", "--until-end").exits(0)
	r.start("a", "--until-end").exits(0).says("(parked: 0)")
	r.expect("out", "1=A", "2=B")
}

func TestF22RecordTooLargeAndSkip(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in")
	r.Create(r.name("out"), 1, "max.message.bytes=2000")
	r.pipeline(copying)
	r.send("in", 0, `{"id":1}`, `{"id":2,"pad":"`+strings.Repeat("x", 5000)+`"}`, `{"id":3}`)
	position := r.name("in") + "[0]:1"
	r.start("a").exits(1).says(position).says("too large")
	r.expect("out", "1")
	r.start("a", "--until-end", "--skip", position).exits(0)
	r.expect("out", "1", "3")
}

func TestF22BrokerRefusesARecord(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in")
	r.Create(r.name("out"), 1, "cleanup.policy=compact")
	r.pipeline(copying)
	r.send("in", 0, `{"id":1}`) // with no key
	for range 2 {
		r.start("a", "--until-end").exits(1).says("topic " + r.name("out") + " did not take a record")
	}
}

func TestF23F24FrozenInstance(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "rows", "out")
	r.pipeline(waiting)
	a := r.start("a")
	r.send("in", 0, `{"id":1,"k":"a"}`)
	r.send("in", 1, `{"id":2,"k":"a"}`)
	r.awaitOffset(0, 1)
	r.awaitOffset(1, 1)
	b := r.start("b").says("is running")
	a.signal(syscall.SIGSTOP)
	r.send("rows", 0, `{"k":"a","v":"A"}`) // while a's parked event has no owner
	r.expect("out", "1=A", "2=A")
	a.signal(syscall.SIGCONT)
	a.says("joins again")
	b.stop()
	r.send("in", 0, `{"id":3,"k":"a"}`)
	r.send("in", 1, `{"id":4,"k":"a"}`)
	r.expect("out", "1=A", "2=A", "3=A", "4=A")
	a.stop()
}

func TestShardedJoin(t *testing.T) {
	r := newRig(t)
	r.topics(3, "in", "out")
	r.topics(2, "rows")
	r.pipeline(sharded(waiting))
	var rows, events, want []string
	for id := range 60 {
		rows, events = append(rows, fmt.Sprintf(`{"k":%d,"v":"v%[1]d"}`, id)), append(events, fmt.Sprintf(`{"id":%d,"k":"%[1]d"}`, id))
		want = append(want, fmt.Sprintf("%d=v%[1]d", id))
	}
	r.send("rows", 1, rows...)
	r.send("in", 0, events[:40]...)
	r.send("in", 2, append(events[40:], `{"id":60}`, `{"id":61,"k":"late"}`)...)
	r.start("a", "--until-end", "--report", "report.json").exits(0)
	r.expect("out", append(want, "60")...)
	if report, _ := os.ReadFile(filepath.Join(r.dir, "report.json")); !strings.Contains(string(report), `"rows": 60,`) {
		t.Errorf("the shards should hold each row once: %s", report)
	}
	r.pipeline(waiting)
	r.start("a", "--until-end").exits(2).says("--reset join:rows:k")
	r.start("a", "--until-end", "--reset", "join:rows:k").exits(0)
}

func TestWatermarkIsTheLeastOfTheSenders(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "rows", "out")
	r.pipeline(strings.Replace(byEventTime, "200ms", "1h", 1))
	r.send("in", 0, at(1, "10:00"), at(2, "12:00"))
	r.send("in", 1, at(3, "10:00"))
	r.start("a", "--until-end").exits(0)
	r.expect("out")
	r.send("in", 1, at(4, "11:15"))
	r.start("b")
	r.expect("out", "1", "3")
}

func TestF10SlowPartitionIsNotIdle(t *testing.T) {
	r := newRig(t)
	proxy := proxytest.Start(t, r.Brokers)
	r.topics(2, "in", "rows", "out")
	r.pipelineAt(proxy.Brokers, byEventTime)
	r.send("in", 0, at(1, "10:00"), at(2, "12:00"))
	r.send("in", 1, at(3, "10:00"))
	topics, err := r.Admin.ListTopics(t.Context(), r.name("in"))
	r.Must(err)
	// A fetch has the topic's ID, one more than the number of partitions, and then theirs.
	id := topics[r.name("in")].ID
	slow := proxy.Hold(kmsg.Fetch, string(id[:])+"\x02\x00\x00\x00\x01")
	r.start("a")
	r.awaitOffset(0, 2)
	time.Sleep(2 * time.Second) // ten times the idle time
	r.expect("out")
	<-slow.Caught
	slow.Release()
	r.expect("out", "1", "3")
}

func TestInputsMergeAndPartitionsAreAdded(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "more", "out")
	r.pipeline(`
inputs: {in: {topic: "@in", time: t}, more: {topic: "@more", time: t}}
outputs: {out: {topic: "@out"}}`)
	r.send("in", 0, at(1, "10:00"), at(3, "12:00"))
	r.send("more", 0, at(2, "11:00"))
	r.start("a")
	for i, record := range r.Committed(r.name("out"), 3) {
		if !strings.HasPrefix(string(record.Value), fmt.Sprintf(`{"id":%d`, i+1)) {
			t.Errorf("output %d is %s", i, record.Value)
		}
	}
	_, err := r.Admin.UpdatePartitions(t.Context(), 2, r.name("more"))
	r.Must(err)
	testkit.Eventually(t, "the new partition takes a record", func() bool {
		record := &kgo.Record{Topic: r.name("more"), Partition: 1, Value: []byte(at(4, "13:00"))}
		return r.Client(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), record).FirstErr() == nil
	})
	r.expect("out", "1", "2", "3", "4")
}

func TestOrdersActOnce(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "rows", "out")
	r.pipeline(waiting)
	r.send("in", 0, `{"id":1}`, `{"id":2,"k":"never"}`)
	r.start("a", "--until-end").exits(0)
	r.pipeline(copying)
	r.start("b", "--until-end").exits(2).says("--reset join:rows:k")
	for _, state := range []string{"b", "b", "c"} {
		r.start(state, "--until-end", "--reset", "join:rows:k", "--replay-from", "2020-01-01").exits(0)
	}
	r.expect("out", "1", "1", "2")
	r.pipeline(copying + "runner: local\n")
	r.start("a", "--until-end").exits(2).says("made by the kafka runner")
}

func TestBadRowsAreReportedOnceAndIdleTasksWriteNothing(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "rows", "out", "bad")
	r.pipeline(strings.Replace(waiting, "outputs: {", `on_error: bad`+"\n"+`outputs: {bad: {topic: "@bad"}, `, 1))
	r.send("rows", 0, `{"k":`)
	a, b := r.start("a"), r.start("b")
	a.says("is running")
	b.says("is running")
	r.send("rows", 1, `nonsense`, `{"k":"a","v":"A"}`)
	r.send("in", 0, `{"id":1,"k":"a"}`)
	r.send("in", 1, `{"id":2,"k":"a"}`)
	r.expect("out", "1=A", "2=A")
	ends := func() string {
		listed, err := r.Admin.ListEndOffsets(t.Context(), r.prefix+"-changelog")
		r.Must(err)
		return fmt.Sprint(listed)
	}
	testkit.Eventually(t, "the changelog rests", func() bool {
		before := ends()
		time.Sleep(1500 * time.Millisecond)
		return ends() == before
	})
	r.expect("bad", "0", "0")
}

func TestDeletedOutputIsNamedAndLosesNothing(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "out")
	r.pipeline(copying)
	r.send("in", 0, at(1, "10:00"))
	a := r.start("a")
	r.expect("out", "1")
	_, err := r.Admin.DeleteTopic(t.Context(), r.name("out"))
	r.Must(err)
	testkit.Eventually(t, "the topic is gone", func() bool {
		topics, err := r.Admin.ListTopics(t.Context())
		return err == nil && !topics.Has(r.name("out"))
	})
	r.send("in", 0, at(2, "10:00"))
	a.exits(1).says("topic " + r.name("out") + " has been deleted")
	r.topics(1, "out")
	r.start("a")
	r.expect("out", "2")
}

func TestAStageCanBeRemovedOnceItsEventsAreThrough(t *testing.T) {
	for name, c := range map[string]struct {
		kind   string
		status int
	}{"a watermark is unread": {"w", 0}, "an event is unread": {"e", 2}} {
		t.Run(name, func(t *testing.T) {
			r, joining := newRig(t), strings.Replace(waiting, ", wait: 1h", "", 1)
			r.topics(1, "in", "out", "rows")
			r.pipeline(sharded(joining))
			r.send("in", 0, `{"id":1,"k":1}`)
			r.start("a", "--until-end").exits(0)
			topics, err := r.Admin.ListTopics(t.Context())
			r.Must(err)
			names := topics.Names()
			r.Produce(names[slices.IndexFunc(names, func(name string) bool {
				return strings.HasPrefix(name, r.prefix) && strings.HasSuffix(name, "-repartition")
			})], testkit.Record(0, "", "\x01"+c.kind+strings.Repeat("\x00", 12)))
			r.pipeline(joining)
			if edited := r.start("a", "--until-end").exits(c.status); c.status != 0 {
				edited.says("events are on their way to step join:rows:k")
			}
		})
	}
}

func TestUnsafeInternalTopicIsRefused(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "out")
	r.Create(r.prefix+"-changelog", 1, "cleanup.policy=delete")
	r.pipeline(copying)
	r.start("a").exits(1).says("cleanup.policy=delete")
}

func TestRenamedInputsKeepTheirPositions(t *testing.T) {
	r := newRig(t)
	r.topics(1, "in", "more", "out")
	var want []string
	for id, names := range [][2]string{{"a", "b"}, {"c", "b"}, {"b", "c"}} {
		r.pipeline(fmt.Sprintf("inputs: {%s: {topic: \"@in\"}, %s: {topic: \"@more\"}}\noutputs: {out: {topic: \"@out\"}}", names[0], names[1]))
		r.send("in", 0, fmt.Sprintf(`{"id":%d}`, id))
		r.send("more", 0, fmt.Sprintf(`{"id":%d}`, 10+id))
		r.start("a", "--until-end").exits(0)
		want = append(want, fmt.Sprint(id), fmt.Sprint(10+id))
		r.expect("out", want...)
	}
}
