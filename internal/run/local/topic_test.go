//go:build services

package local_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

const (
	rounds   = 5
	perRound = 4000
	// An event with an odd number waits for a row that comes last of all.
	joinSteps = `
tables:
  users: {file: users.jsonl, follow: true, key: id}
steps:
  - join: {table: users, key: user, into: u, wait: 1h}
  - copy: audit
`
	earlyUser, lateUser = `{"id":0,"name":"n0"}` + "\n", `{"id":1,"name":"n1"}` + "\n"
)

func numbered(n int) string { return fmt.Sprintf(`{"n":%d,"user":%d}`, n, n%2) }

func checkExactlyOnce(t *testing.T, where string, lines []string) {
	t.Helper()
	seen := map[int]bool{}
	for _, line := range lines {
		var e struct {
			N int
			U struct{ Name string }
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil || seen[e.N] || e.U.Name != fmt.Sprint("n", e.N%2) {
			t.Fatalf("%s: %s is repeated or wrong: %v", where, line, err)
		}
		seen[e.N] = true
	}
	if len(seen) != rounds*perRound {
		t.Fatalf("%s has %d events, want %d", where, len(seen), rounds*perRound)
	}
}

// crashRepeatedly kills each run at another point of its commit interval.
func (r *rig) crashRepeatedly(feed func(from, to int), afterKill func(round int)) {
	r.write("users.jsonl", earlyUser)
	for round := range rounds {
		end := r.start()
		feed(round*perRound, round*perRound+perRound/2)
		if round == rounds-1 {
			r.append("users.jsonl", lateUser)
		}
		r.awaitLines("audit.jsonl", round*perRound/2+perRound/4)
		time.Sleep(time.Duration(round) * 60 * time.Millisecond)
		feed(round*perRound+perRound/2, (round+1)*perRound)
		time.Sleep(15 * time.Millisecond)
		end(syscall.SIGKILL)
		afterKill(round)
	}
	r.run("--until-end")
	checkExactlyOnce(r.t, "the audit", strings.Fields(r.read("audit.jsonl")))
}

func values(records []*kgo.Record) (values []string) {
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

func TestFileToTopicThroughCrashes(t *testing.T) {
	r := newRig(t)
	out := r.Topic("out", 3)
	r.pipeline(`
inputs:
  events: {file: events.jsonl, follow: true}`+joinSteps+`outputs:
  out: {topic: %s, key: n}
  audit: {file: audit.jsonl}`, out)
	r.write("events.jsonl", "")
	r.crashRepeatedly(func(from, to int) {
		var text strings.Builder
		for n := from; n < to; n++ {
			text.WriteString(numbered(n) + "\n")
		}
		r.append("events.jsonl", text.String())
	}, func(round int) {
		if round == 2 { // the changelog alone has the parked events now
			r.Must(os.RemoveAll(filepath.Join(r.dir, ".garnish")))
		}
	})
	checkExactlyOnce(t, "the topic", values(r.Committed(out, rounds*perRound)))
}

func TestTopicToFileThroughCrashes(t *testing.T) {
	r := newRig(t)
	in := r.Topic("in", 3)
	r.pipeline(`
inputs:
  events: {topic: %s}`+joinSteps+`outputs:
  out: {file: out.jsonl}
  audit: {file: audit.jsonl}`, in)
	r.crashRepeatedly(func(from, to int) {
		var records []*kgo.Record
		for n := from; n < to; n++ {
			records = append(records, testkit.Record(int32(n%3), "", numbered(n)))
		}
		r.Produce(in, records...)
	}, func(int) {})
	checkExactlyOnce(t, "the file", strings.Fields(r.read("out.jsonl")))

	offsets, err := r.Admin.FetchOffsets(t.Context(), r.group)
	r.Must(err)
	if got := offsets[in][0].At + offsets[in][1].At + offsets[in][2].At; got != rounds*perRound {
		t.Errorf("the group's offsets add up to %d", got)
	}
}

// The changelog stays when the last topic output goes, and so does the wait for its commits.
func TestStateStaysWholeWhenATopicOutputBecomesAFile(t *testing.T) {
	r := newRig(t)
	const pipeline = "\ninputs:\n  events: {file: events.jsonl, follow: true}\nsteps:\n  - dedupe: {key: n}\noutputs:\n  out: {%s}"
	var events strings.Builder
	for round, output := range []string{"topic: " + r.Topic("out", 1), "file: out.jsonl", "file: out.jsonl"} {
		for n := range 1 + round*250_000 {
			fmt.Fprintf(&events, "{\"n\":%d}\n", n)
		}
		r.write("events.jsonl", events.String())
		r.pipeline(pipeline, output)
		r.run("--until-end")
	}
	if got := strings.Count(r.read("out.jsonl"), "\n"); got != 500_000 {
		t.Errorf("%d events came out", got)
	}
}

func TestAFencedRunStartsAgainFromItsLastCommit(t *testing.T) {
	r := newRig(t)
	in, out := r.Topic("in", 1), r.Topic("out", 1)
	r.pipeline("\ninputs:\n  events: {topic: %s}\nsteps:\n  - copy: audit\noutputs:\n  out: {topic: %s}\n  audit: {file: audit.jsonl}", in, out)
	end := r.start()
	r.Produce(in, at(0, 1))
	r.Committed(out, 1)
	_, _, err := r.Client(kgo.TransactionalID(r.group + "-local")).ProducerID(t.Context())
	r.Must(err)
	r.Produce(in, at(0, 2))
	got := values(r.Committed(out, 2))
	end(syscall.SIGTERM)
	if r.expect("audit.jsonl", got...); !slices.Equal(got, []string{`{"n":1}`, `{"n":2}`}) {
		t.Errorf("got %q", got)
	}
}

var epoch = time.Now().Add(-time.Hour).Truncate(time.Second)

// at returns the event {"n":n}, stamped n seconds after the epoch.
func at(partition int32, n int) *kgo.Record {
	record := testkit.Record(partition, "", fmt.Sprintf(`{"n":%d}`, n))
	record.Timestamp = epoch.Add(time.Duration(n) * time.Second)
	return record
}

const topicToFile = `
inputs:
  events: {topic: %s, start: %s}
outputs:
  out: {file: out.jsonl}`

func TestPartitionsMergeByTimeAndReplayOnce(t *testing.T) {
	r := newRig(t)
	in := r.Topic("in", 3)
	r.pipeline(topicToFile, in, "earliest")
	r.Produce(in, at(0, 2), at(0, 3), at(1, 1), at(1, 4))
	// It comes last, because a search by time also finds the marker, which is stamped with the present.
	r.Begin(in, at(0, 0))(false)
	for range 2 {
		r.run("--until-end")
		r.expect("out.jsonl", `{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`)
	}
	for range 2 {
		r.run("--until-end", "--replay-from", epoch.Add(3*time.Second).Format(time.RFC3339))
		r.expect("out.jsonl", `{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`, `{"n":3}`, `{"n":4}`)
	}
}

func TestStartIsSettledOnceAndAddedPartitionsAreReadWhole(t *testing.T) {
	r := newRig(t)
	in := r.Topic("in", 1)
	r.pipeline(topicToFile, in, "latest")
	r.Produce(in, at(0, 1))
	r.run("--until-end")
	r.Produce(in, at(0, 2))
	end := r.start()
	r.awaitLines("out.jsonl", 1)
	_, err := r.Admin.UpdatePartitions(t.Context(), 2, in)
	r.Must(err)
	testkit.Eventually(t, "the partition is there", func() bool {
		ends, err := r.Admin.ListEndOffsets(t.Context(), in)
		return err == nil && ends.Error() == nil && len(ends[in]) == 2
	})
	testkit.KafkaAt(t, r.Brokers...).Produce(in, at(1, 3))
	r.awaitLines("out.jsonl", 2)
	end(syscall.SIGTERM)
	r.Produce(in, at(0, 4))
	r.run("--until-end")
	r.expect("out.jsonl", `{"n":2}`, `{"n":3}`, `{"n":4}`)
}

func TestSkipInATopic(t *testing.T) {
	r := newRig(t)
	in := r.Topic("in", 1)
	r.pipeline(topicToFile, in, "earliest")
	r.Produce(in, at(0, 1), testkit.Record(0, "", "{broken"), at(0, 3))
	r.fails(in+"[0]:1: ", "--until-end")
	r.fails("--skip "+in+"[1]:1 matched no event", "--until-end", "--skip", in+"[1]:1")
	for range 2 {
		r.run("--until-end", "--skip", in+"[0]:1")
		r.expect("out.jsonl", `{"n":1}`, `{"n":3}`)
	}
	output, err := r.command("--until-end", "--skip", in+"[0]:1", "--replay-from", "2020-01-01").CombinedOutput()
	if err != nil || strings.Contains(string(output), "matched no event") {
		t.Fatalf("the skip should hold in a replay: %v: %s", err, output)
	}
	r.expect("out.jsonl", `{"n":1}`, `{"n":3}`, `{"n":1}`, `{"n":3}`)
}

func TestRenamedTopicInputsKeepTheirPositions(t *testing.T) {
	r := newRig(t)
	in, more := r.Topic("in", 2), r.Topic("more", 1)
	var want []string
	for round, names := range [][2]string{{"a", "b"}, {"c", "b"}, {"b", "c"}} {
		r.pipeline("\ninputs:\n  %s: {topic: %s}\n  %s: {topic: %s}\noutputs:\n  out: {file: out.jsonl}", names[0], in, names[1], more)
		records := []*kgo.Record{at(0, 3*round), at(1, 3*round+1), at(0, 3*round+2)}
		r.Produce(in, records[:2]...)
		r.Produce(more, records[2])
		r.run("--until-end")
		want = append(want, values(records)...)
		r.expect("out.jsonl", want...)
	}
}

func TestSkipInAFileActsOnce(t *testing.T) {
	r := newRig(t)
	r.pipeline("\ninputs:\n  events: {file: in.log, format: jsonl, follow: true}\noutputs:\n  out: {file: out.jsonl}")
	r.write("in.log", "{broken\n{\"n\":1}\n")
	r.fails("in.log:1", "--until-end")
	end := r.start("--skip", "in.log:1")
	r.awaitLines("out.jsonl", 1)
	rotate := func(n int) {
		r.Must(os.Rename(filepath.Join(r.dir, "in.log"), filepath.Join(r.dir, fmt.Sprint("in.log.", n))))
		r.write("in.log", fmt.Sprintf("{\"n\":%d}\n", n))
		r.awaitLines("out.jsonl", n)
		end(syscall.SIGTERM)
	}
	rotate(2)
	end = r.start("--skip", "in.log:1")
	rotate(3)
	r.expect("out.jsonl", `{"n":1}`, `{"n":2}`, `{"n":3}`)
}

func TestFiniteRunLeavesNoTopicBehind(t *testing.T) {
	r := newRig(t)
	out, bad := r.Topic("out", 1, "max.message.bytes=2000"), r.Topic("bad", 1)
	r.pipeline("\non_error: bad\ninputs:\n  events: {file: in.jsonl}\noutputs:\n  out: {topic: %s}\n  bad: {topic: %s}", out, bad)
	r.write("in.jsonl", `{"n":1}`+"\n"+`{"n":"`+strings.Repeat("x", 3000)+`"}`+"\n")
	r.run()
	r.run()
	if got := values(r.Committed(out, 2)); !slices.Equal(got, []string{`{"n":1}`, `{"n":1}`}) {
		t.Errorf("got %q", got)
	}
	if got := values(r.Committed(bad, 2)); !strings.Contains(got[0], "too large for topic "+out) {
		t.Errorf("got %.200q", got[0])
	}
	topics, err := r.Admin.ListTopics(t.Context())
	r.Must(err)
	if slices.ContainsFunc(topics.Names(), func(name string) bool { return strings.HasPrefix(name, r.group) }) {
		t.Error("an internal topic was left behind")
	}
}

func TestStateWithNoChangelogIsNotWiped(t *testing.T) {
	r := newRig(t)
	const start = "\ninputs:\n  events: {file: in.jsonl}\noutputs:\n  out: "
	r.write("in.jsonl", `{"n":1}`+"\n")
	r.pipeline(start + "{file: out.jsonl}")
	r.run("--state", "state")
	r.pipeline(start+"{topic: %s}", r.Topic("out", 1))
	r.fails("was made with no topic among the outputs", "--state", "state")
	r.pipeline(start + "{topic: no-such-topic}")
	r.fails("no-such-topic")
}

func TestABadRowIsReportedToATopicOnce(t *testing.T) {
	r := newRig(t)
	users, bad := r.Topic("users", 1), r.Topic("bad", 1, "max.message.bytes=2000")
	r.Produce(users, testkit.Record(0, "0", "{broken"+strings.Repeat(" and long", 500)), testkit.Record(0, "1", `{"name":"n1"}`))
	r.write("in.jsonl", numbered(1)+"\n")
	r.pipeline(`
on_error: bad
inputs:
  events: {file: in.jsonl, follow: true}
tables:
  users: {topic: %s}
steps:
  - join: {table: users, key: user, into: u}
outputs:
  out: {file: out.jsonl}
  bad: {topic: %s}`, users, bad)
	r.run("--until-end")
	r.run("--until-end")
	r.expect("out.jsonl", `{"n":1,"user":1,"u":{"name":"n1"}}`)
	if got := values(r.Committed(bad, 1)); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestF7OutsideClientsSeeWhatTheyWouldHaveWritten(t *testing.T) {
	r := newRig(t)
	classpath := testkit.Service(t, "GARNISH_TEST_KAFKA_CLASSPATH")
	java := func(input, class string, args ...string) string {
		return r.tool(input, "java", append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath, class, "--bootstrap-server", r.Brokers[0]}, args...)...)
	}
	in, out := r.Topic("in", 4), r.Topic("out", 4)
	const count = 40
	var input strings.Builder
	for n := range count {
		fmt.Fprintf(&input, "trace:t%d,trace:again\tkey-%d\t{\"n\":%d}\n", n, n*n, n)
	}
	java(input.String(), "org.apache.kafka.tools.ConsoleProducer", "--topic", in, "--property", "parse.key=true", "--property", "parse.headers=true")
	r.pipeline("\ninputs:\n  events: {topic: %s}\noutputs:\n  out: {topic: %s}", in, out)
	r.run("--until-end")
	r.Committed(out, count) // the commit's marker may follow the exit, and kcat -e would not wait for it

	sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
	kcat := func(topic string) []string {
		return sorted(r.tool("", "kcat", "-C", "-q", "-e", "-b", r.Brokers[0], "-t", topic, "-f", `CreateTime:%T\tPartition:%p\t%h\t%k\t%s\n`))
	}
	want := kcat(in)
	if got := kcat(out); len(want) != count || !slices.Equal(got, want) {
		t.Errorf("kcat reads %q, want %q", got, want)
	}
	args := []string{"--topic", out, "--from-beginning", "--isolation-level", "read_committed", "--max-messages", fmt.Sprint(count), "--timeout-ms", "30000"}
	for _, part := range []string{"timestamp", "partition", "headers", "key"} {
		args = append(args, "--property", "print."+part+"=true")
	}
	seen := java("", "org.apache.kafka.tools.consumer.ConsoleConsumer", args...)
	got := slices.DeleteFunc(sorted(strings.ReplaceAll(seen, "trace:", "trace=")), func(line string) bool { return !strings.HasPrefix(line, "CreateTime") })
	if !slices.Equal(got, want) {
		t.Errorf("Java reads %q, want %q", got, want)
	}
}
