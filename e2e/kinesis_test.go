package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/testkit/awstest"
	"example.com/garnish/internal/testkit/product"
)

// tapSite reads a stream whose keys each count their events from 0.
type tapSite struct {
	*site
	stream *awstest.Stream
	shards [4]int // of each key
	sent   [4]int
}

func newTapSite(t *testing.T, input, rest string) *tapSite {
	s := &tapSite{site: newSite(t), stream: awstest.NewStream(t, 2), shards: [4]int{0, 0, 1, 1}}
	s.write("pipeline.yaml", fmt.Sprintf("inputs:\n  taps: {kinesis: {stream: taps, endpoint: %q}, %s}\n%s", s.stream.Endpoint, input, rest))
	return s
}

const toOut = "outputs: {out: {file: out.jsonl}}\n"

// tap gives later events earlier times, so a merge by time would put children first.
func (s *tapSite) tap(count int) {
	for range count {
		for key, shard := range s.shards {
			s.stream.Put(shard, fmt.Sprintf(`{"key":%d,"n":%d,"ts":%d}`, key, s.sent[key], 1_700_000_000_000-s.sent[key]))
			s.sent[key]++
		}
	}
}

func (s *tapSite) split() { s.shards[0], s.shards[1] = s.stream.Split(s.shards[0]) }

func (s *tapSite) merge() {
	child := s.stream.Merge(s.shards[1], s.shards[2])
	s.shards = [4]int{s.shards[0], child, child, child}
}

func (s *tapSite) hasAll() bool { return strings.Count(s.read("out.jsonl"), "\n") >= 4*s.sent[0] }

func (s *tapSite) expectEachOnceInOrder() {
	s.t.Helper()
	var seen [4]int
	for line := range strings.Lines(s.read("out.jsonl")) {
		var tap struct{ Key, N, Count int }
		s.check(json.Unmarshal([]byte(line), &tap))
		if tap.N != seen[tap.Key] || tap.Count != 0 && tap.Count != tap.N+1 {
			s.t.Fatalf("after %d events of its key comes %s", seen[tap.Key], line)
		}
		seen[tap.Key]++
	}
	if seen != s.sent {
		s.t.Fatalf("got %v events of %v; the log:\n%s", seen, s.sent, s.Log())
	}
}

func TestKinesisReadsParentsFirst(t *testing.T) {
	for _, count := range []int{3, 3000} { // the parents end within the sample, or after it
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			s := newTapSite(t, "time: ts", "steps: [copy: csv]\noutputs: {out: {file: out.jsonl}, csv: {file: out.csv}}")
			s.tap(count)
			s.split()
			s.tap(count)
			s.merge()
			s.tap(count)
			s.launch(product.Command(s.dir, "check", "--connect", "pipeline.yaml")).Exit(0)
			s.start("--until-end").Exit(0)
			s.expectEachOnceInOrder()
			if read := s.summary().Events; read != int64(12*count) || !strings.HasPrefix(s.read("out.csv"), "key,n,ts\n") {
				t.Errorf("%d events were counted, and the CSV starts with %.20q", read, s.read("out.csv"))
			}
			if s.stream.TooFast() > 0 {
				t.Error("a shard was read more than five times in a second")
			}
		})
	}
}

func TestKinesisFollowsShardsWhileRunning(t *testing.T) {
	s := newTapSite(t, "time: ts", toOut)
	s.start("--state", "state")
	for _, change := range []func(){func() {}, s.split, s.merge} {
		s.tap(5)
		change()
		s.stream.Trouble("ProvisionedThroughputExceededException", "InternalFailure")
		s.tap(5)
		s.Await("the events", s.hasAll)
	}
	s.Stop()
	s.expectEachOnceInOrder()

	s.tap(1)
	s.stream.Pass(25 * time.Hour)
	s.start("--state", "state").Exit(1, "may have expired before they were read", "--reset")
	s.start("--state", "state", "--until-end", "--reset", "taps").Exit(0)
}

func TestKinesisKeepsTimeBackForChildren(t *testing.T) {
	s := newTapSite(t, "time: ts, lateness: 1s, late_limit: 1s", "steps: [window: {tumble: 1h, compute: {n: {fn: count}}}]\n"+toOut)
	at := func(hour int) string { return fmt.Sprintf(`{"ts":"2024-01-01T%02d:00:00Z"}`, hour) }
	s.stream.Put(0, at(1))
	s.stream.Put(1, at(1), at(5), at(9))
	left, right := s.stream.Split(0)
	s.stream.Put(left, at(1), at(9))
	s.stream.Put(right, at(1), at(9))
	s.start("--state", "state", "--until-end").Exit(0)
	if got := s.read("out.jsonl"); strings.Count(got, "\n") != 2 || !strings.Contains(got, `"n":4`) {
		t.Errorf("the windows are\n%s", got)
	}
}

func TestKinesisGivesTimesOfArrivalAndBadEvents(t *testing.T) {
	s := newTapSite(t, "", "on_error: bad\nsteps: [set: {at: _time}]\noutputs: {out: {file: out.jsonl}, bad: {file: bad.jsonl}}")
	s.stream.Pass(-48 * time.Hour)
	s.stream.Put(0, "not JSON", "", "[1]", "\xff\x00", "{\n\"a\": 1}\n")
	s.start("--until-end").Exit(0)
	var got struct{ At time.Time }
	s.check(json.Unmarshal([]byte(s.read("out.jsonl")), &got))
	if s.stream.Now().Sub(got.At).Abs() > time.Hour || strings.Count(s.read("bad.jsonl"), "\n") != 4 {
		t.Errorf("got\n%s%s", s.read("out.jsonl"), s.read("bad.jsonl"))
	}
}

// awaitKeptStart waits until a first run has stored where its inputs start.
func (s *site) awaitKeptStart() {
	s.Await("the start to be kept", func() bool {
		logs, err := filepath.Glob(s.path("state/tasks/0/*.log"))
		s.check(err)
		return slices.ContainsFunc(logs, func(log string) bool {
			text, _ := os.ReadFile(log) // it may have been replaced
			return strings.Contains(string(text), `"unstarted":true`)
		})
	})
}

func TestLatestIsKeptWhileColumnsAreAwaited(t *testing.T) {
	s := newTapSite(t, "start: latest", "outputs: {out: {file: out.csv}}")
	s.start("--state", "state").awaitKeptStart()
	s.Kill()
	s.stream.Put(0, `{"n":1}`)
	s.start("--state", "state", "--until-end").Exit(0)
	s.expectFile("out.csv", "n\n1\n")
}
