package garnish_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

// topicsRig runs pipelines that copy to the topic "in-out", which their patterns match.
type topicsRig struct {
	*testkit.Kafka
	t             *testing.T
	runner, state string
}

func withEachRunner(t *testing.T, test func(*topicsRig)) {
	t.Helper()
	for _, runner := range []string{"local", "kafka"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			_, kafka := startBrokers(t, "in-out")
			test(&topicsRig{Kafka: kafka, t: t, runner: runner, state: t.TempDir()})
		})
	}
}

// settings has a keyed step, so that the Kafka runner has two stages.
func (r *topicsRig) settings(inputs string) string {
	return fmt.Sprintf(`runner: %s
commit_interval: 50ms
inputs: %s
steps: [{set: {from: _topic}}, {features: {key: n, compute: {seen: {fn: count, over: 1h}}}}, {remove: features}]
outputs: {o: {topic: in-out}}`, r.runner, inputs)
}

func (r *topicsRig) runToEnd(inputs string) {
	r.t.Helper()
	runToEnd(r.t, r.Kafka, r.state, r.settings(inputs))
}

func (r *topicsRig) start(inputs string) (stop func()) {
	pipeline, done := parseOn(r.t, r.Kafka, r.settings(inputs)), make(chan struct{})
	ctx, cancel := context.WithCancel(r.t.Context())
	go func() {
		defer close(done)
		if _, err := pipeline.Run(ctx, garnish.Options{StateDir: r.state, Logger: slog.New(slog.DiscardHandler)}); err != nil {
			r.t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	r.t.Cleanup(stop)
	return stop
}

func (r *topicsRig) send(topic string, partition int32, n int) {
	r.t.Helper()
	r.Produce(topic, testkit.Record(partition, "", fmt.Sprintf(`{"n":%d}`, n)))
}

// expect takes each event as its number and its topic.
func (r *topicsRig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, record := range r.Committed("in-out", len(want)) {
		got = append(got, strings.NewReplacer(`{"n":`, "", `,"from":"`, " ", `"}`, "").Replace(string(record.Value)))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestEachTopicOfAListKeepsItsPositionsThroughEdits(t *testing.T) {
	t.Parallel()
	withEachRunner(t, func(r *topicsRig) {
		r.Create("a", 1)
		r.Create("b", 3)
		r.send("a", 0, 1)
		r.send("b", 2, 2)
		r.runToEnd("{e: {topic: a}}")
		r.runToEnd("{e: {topic: [b, a]}}")
		r.expect("1 a", "2 b")
		r.send("a", 0, 3)
		r.send("b", 2, 4)
		r.runToEnd("{e: {topic: [a]}}")
		r.expect("1 a", "2 b", "3 a")
		r.runToEnd("{renamed: {topic: 'a, b, a'}}")
		r.send("b", 1, 5)
		r.runToEnd("{e: {topic: b}, renamed: {topic: a}}")
		r.runToEnd("{all: {topic_pattern: '.*'}}")
		r.expect("1 a", "2 b", "3 a", "4 b", "5 b")
	})
}

func TestAPatternPicksUpTopicsThatComeAndGo(t *testing.T) {
	t.Parallel()
	withEachRunner(t, func(r *topicsRig) {
		const inputs = "{e: {topic_pattern: 'in-.*', start: latest}}"
		r.Create("in-a", 1)
		r.Create("not-in-a", 1)
		r.send("in-a", 0, 0) // before the start
		r.runToEnd(inputs)
		r.send("not-in-a", 0, 0)
		r.Create("in-b", 1)
		r.send("in-b", 0, 1)
		stop := r.start(inputs)
		r.expect("1 in-b")

		r.Create("in-c", 3)
		r.send("in-c", 0, 2)
		r.send("in-c", 2, 3)
		r.expect("1 in-b", "2 in-c", "3 in-c")

		r.Delete("in-c")
		r.Delete("in-b")
		r.Create("in-b", 1)
		r.send("in-b", 0, 4)
		r.send("in-a", 0, 5)
		r.expect("1 in-b", "2 in-c", "3 in-c", "4 in-b", "5 in-a")
		stop()

		r.Create("in-c", 1)
		r.send("in-c", 0, 6)
		r.runToEnd(inputs)
		r.expect("1 in-b", "2 in-c", "3 in-c", "4 in-b", "5 in-a", "6 in-c")
	})
}

func TestAPatternThatMatchesNothingIsWaitedForButByAFiniteRun(t *testing.T) {
	t.Parallel()
	withEachRunner(t, func(r *topicsRig) {
		const inputs = "{e: {topic_pattern: 'in-.*'}}"
		options := garnish.Options{UntilEnd: true, StateDir: r.state, Logger: slog.New(slog.DiscardHandler)}
		_, err := parseOn(r.t, r.Kafka, r.settings(inputs)).Run(r.t.Context(), options)
		if err == nil || !strings.Contains(err.Error(), "matches topic_pattern") {
			r.t.Errorf("got %v", err)
		}
		r.start(inputs)
		r.Create("in-a", 2)
		r.send("in-a", 1, 1)
		r.expect("1 in-a")
	})
}

func TestAPatternLeavesOutTheInternalTopicsOfOtherPipelines(t *testing.T) {
	t.Parallel()
	withEachRunner(t, func(r *topicsRig) {
		for _, topic := range []string{
			"old-ledger", "old-changelog", "old-step-changelog", "old-step-repartition", "other-local-changelog", "_schemas", "__state",
			"bank-ledger", "price-changelog",
		} {
			r.Create(topic, 1)
			r.send(topic, 0, 1)
		}
		r.runToEnd("{e: {topic_pattern: '.*'}}")
		r.expect("1 bank-ledger", "1 price-changelog")
	})
}

func TestAHistoryIsReadFromSeveralTopics(t *testing.T) {
	t.Parallel()
	withEachRunner(t, func(r *topicsRig) {
		for i, topic := range []string{"old-1", "old-2", "new"} {
			r.Create(topic, 1)
			r.Produce(topic, testkit.Record(0, "", fmt.Sprintf(`{"n":1,"t":"2024-01-01 10:00:0%d"}`, i)))
		}
		runToEnd(r.t, r.Kafka, r.state, "runner: "+r.runner+`
inputs: {e: {topic: new, time: t}}
steps: [{features: {key: n, compute: {seen: {fn: count, over: 1h}}, history: {topic_pattern: 'old-\d'}}}]
outputs: {o: {topic: in-out}}`)
		if got := string(r.Committed("in-out", 1)[0].Value); !strings.Contains(got, `"seen":3`) {
			r.t.Errorf("got %s", got)
		}
	})
}
