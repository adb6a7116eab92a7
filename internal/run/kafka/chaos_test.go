//go:build services && unix

package kafka_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

var (
	chaosFor  = flag.Duration("chaos", 25*time.Second, "how long the chaos test causes faults; it causes each kind at least once")
	chaosSeed = flag.Uint64("chaos.seed", 1, "picks the victims")
)

// Events wait for a global table in the first stage and for a sharded one in the second.
const chaosPipeline = copying + `
tables:
  gates: {topic: "@gates", key: k}
  rows: {topic: "@rows", key: k, sharded: true}
steps:
  - join: {table: gates, key: k, into: gate, wait: 1h}
` + countingPasses + `  - join: {table: rows, key: k, into: row, wait: 1h}
  - set: {revision: 0}
`

// countingPasses tells how often an event has been through it.
const countingPasses = "  - set: {passes: (passes ?? 0) + 1}\n"

// movedAcross puts that step into the last stage.
func movedAcross(pipeline string) string {
	return strings.Replace(pipeline, countingPasses, "", 1) + countingPasses
}

// ownCluster starts three brokers on ports of their own, and returns a way to run the script on them.
func ownCluster(t *testing.T) (*testkit.Kafka, func(...string) string) {
	testkit.Service(t, "GARNISH_TEST_KAFKA") // if that is there, so is all that the script needs
	home := filepath.Join(t.TempDir(), "kafka")
	script := func(arguments ...string) string {
		command := exec.Command("../../../scripts/kafka.sh", arguments...)
		command.Env = append(os.Environ(), "GARNISH_KAFKA="+home, "GARNISH_KAFKA_PORT=31092", "GARNISH_KAFKA_SECURE=")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("kafka.sh %s: %v\n%s", arguments, err, output)
		}
		return string(output)
	}
	t.Cleanup(func() { script("stop") })
	return testkit.KafkaAt(t, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(script("start", "3"), 3)...), script
}

// load writes events for a new key every 20 ms until ctx ends, and each key's
// rows two and four seconds later. It returns the number of events.
func load(ctx context.Context, r *rig, client *kgo.Client) (events int) {
	const perKey, gateLag, rowLag = 40, 100, 200
	send := func(topic, format string, values ...any) {
		client.Produce(context.WithoutCancel(ctx), &kgo.Record{Topic: r.name(topic), Value: fmt.Appendf(nil, format, values...)}, func(_ *kgo.Record, err error) {
			if err != nil {
				r.t.Errorf("writing the load: %v", err)
			}
		})
	}
	for tick, keys := 0, 0; tick < keys+rowLag || ctx.Err() == nil; tick++ {
		if ctx.Err() == nil {
			for range perKey {
				send("in", `{"id":%d,"k":"k%d"}`, events, keys)
				events++
			}
			keys++
			time.Sleep(20 * time.Millisecond)
		}
		for topic, key := range map[string]int{"gates": tick - gateLag, "rows": tick - rowLag} {
			if key >= 0 && key < keys {
				send(topic, `{"k":"k%d","v":"of k%[1]d"}`, key)
			}
		}
	}
	if err := client.Flush(context.WithoutCancel(ctx)); err != nil {
		r.t.Errorf("writing the load: %v", err)
	}
	return events
}

func TestChaos(t *testing.T) {
	cluster, script := ownCluster(t)
	r := rigOn(t, cluster)
	r.topics(4, "gates", "rows", "out")
	r.topics(11, "in") // more than there are tasks
	r.pipeline(chaosPipeline)
	states := []string{"a", "b", "c"}
	var fleet []*instance
	for _, state := range states {
		fleet = append(fleet, r.start(state).says("is running"))
	}

	var (
		loader sync.WaitGroup
		events int
	)
	loading, endLoad := context.WithCancel(t.Context())
	client := r.Client(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerLinger(20*time.Millisecond))
	loader.Go(func() { events = load(loading, r, client) })
	defer endLoad()

	pipeline := chaosPipeline
	faults := []struct {
		name  string
		cause func(victim int)
	}{
		{"kill", func(i int) { fleet[i].kill(); fleet[i] = r.start(states[i]) }},
		{"freeze", func(i int) {
			fleet[i].signal(syscall.SIGSTOP)
			time.Sleep(5 * time.Second)
			fleet[i].signal(syscall.SIGCONT)
		}},
		{"lost state", func(i int) {
			fleet[i].kill()
			r.Must(os.RemoveAll(filepath.Join(r.dir, states[i])))
			fleet[i] = r.start(states[i])
		}},
		{"leave and join", func(i int) { fleet[i].stop(); time.Sleep(time.Second); fleet[i] = r.start(states[i]) }},
		{"failover", func(i int) { fleet[i].kill(); time.Sleep(5 * time.Second); fleet[i] = r.start(states[i]) }},
		{"rolling edit", func(int) {
			pipeline = strings.Replace(pipeline, "revision: ", "revision: 1 + ", 1)
			r.pipeline(pipeline)
			for i := range fleet {
				fleet[i].stop()
				fleet[i] = r.start(states[i]).says("the tables are loaded")
			}
		}},
		{"refused edit", func(int) {
			r.pipeline(movedAcross(pipeline))
			r.start("edited").exits(2).says("moves step set")
			r.pipeline(pipeline)
		}},
		{"broker restart", func(i int) { script("restart-broker", fmt.Sprint(i+1)) }},
	}
	random, caused, began := rand.New(rand.NewPCG(*chaosSeed, 0)), map[string]int{}, time.Now()
	for n := 0; n < len(faults) || time.Since(began) < *chaosFor; n++ {
		time.Sleep(time.Second + time.Duration(random.Int64N(int64(2*time.Second))))
		for _, in := range fleet {
			select {
			case <-in.exited:
				t.Fatalf("an instance has exited by itself:\n%s", in.log())
			default:
			}
		}
		fault := faults[n%len(faults)]
		fault.cause(random.IntN(len(fleet)))
		caused[fault.name]++
	}
	endLoad()
	loader.Wait()
	calm := time.Now()
	awaitCount(r, events)
	drained := time.Since(calm)
	for _, in := range fleet {
		in.says("is warm").stop()
	}
	r.start("last", "--until-end").exits(0) // whatever could still be written twice now is
	checkExactlyOnce(r, events)
	t.Logf("%d events, each once and rightly joined, through %v in %s; all were out %s after the last fault",
		events, caused, calm.Sub(began).Round(time.Second), drained.Round(100*time.Millisecond))
}

// awaitCount is more patient than Committed, since a broker may still be recovering.
func awaitCount(r *rig, count int) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*testkit.Patience)
	defer cancel()
	client := r.Client(kgo.ConsumeTopics(r.name("out")), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for seen := 0; seen < count; seen += client.PollFetches(ctx).NumRecords() {
		if ctx.Err() != nil {
			r.t.Fatalf("only %d of %d events came out", seen, count)
		}
	}
}

func checkExactlyOnce(r *rig, events int) {
	seen := make([]bool, events)
	for _, record := range r.Committed(r.name("out"), events) {
		var event struct {
			output
			Gate   struct{ V string }
			Passes int
		}
		r.Must(json.Unmarshal(record.Value, &event))
		if want := "of " + event.K; seen[event.ID] || event.Row == nil || event.Row.V != want || event.Gate.V != want || event.Passes != 1 {
			r.t.Fatalf("repeated (%t) or wrongly made: %s", seen[event.ID], record.Value)
		}
		seen[event.ID] = true
	}
}
