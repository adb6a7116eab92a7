//go:build services

package window_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Main(m)) }

// cluster is a pipeline from topic to topic, run by the real binary.
type cluster struct {
	folder
	*testkit.Kafka
	group, in, out string
}

func newCluster(t *testing.T, runner string, partitions int32, input, steps string) cluster {
	t.Parallel()
	c := cluster{folder: newFolder(t), Kafka: testkit.RealKafka(t), group: testkit.UniqueName("window")}
	c.in, c.out = c.Topic("in", partitions), c.Topic("out", 1, "retention.ms=-1")
	c.write("pipeline.yaml", fmt.Sprintf(`name: %s
runner: %s
kafka: {brokers: %q, session_timeout: 10s}
inputs: {in: {topic: %s, %s}}
steps: [%s]
outputs: {out: {topic: %s}}`, c.group, runner, strings.Join(c.Brokers, ","), c.in, input, steps, c.out))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		topics, _ := c.Admin.ListTopics(ctx)
		_, _ = c.Admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, c.group) })...)
	})
	return c
}

func (c cluster) start() *product.Process {
	return product.Start(c.TB, product.Command(c.dir, "run", "pipeline.yaml"))
}

func TestBothRunnersEqualTheModelsThroughKills(t *testing.T) {
	const lateness = 5
	for _, runner := range []string{"local", "kafka"} {
		t.Run(runner, func(t *testing.T) {
			// Only the last has allow_late, which would hold back the watermark of any after it.
			models := []*model{{count: 4}, {gap: 6}, {size: 12, every: 5}, {size: 7, allowLate: 9}}
			var steps []string
			for i, m := range models {
				settings := m.settings()
				if m.count == 0 && m.allowLate == 0 {
					settings += ", allow_late: 0s" // the model revises nothing
				}
				m.lateness, steps = lateness, append(steps, fmt.Sprintf("{when: kind == %d, window: {%s}}", i, settings))
			}
			c := newCluster(t, runner, 1, fmt.Sprintf("time: ts, lateness: %ds, idle: 1h", lateness), strings.Join(append(steps, "filter: _final != false"), ", "))
			random := rand.New(rand.NewPCG(5, 5))
			var want []string
			for readings := range slices.Chunk(history(random, 900), 300) {
				var records []*kgo.Record
				for _, r := range readings {
					kind := random.IntN(len(models))
					records = append(records, testkit.Record(0, "", r.json(fmt.Sprint(`,"kind":`, kind))))
					models[kind].add(r)
					for _, m := range models {
						m.see(r.key, r.at)
						want = append(want, slices.DeleteFunc(m.take(), func(result string) bool { return strings.Contains(result, `"_final":false`) })...)
					}
				}
				c.Produce(c.in, records...)
				if process := c.start(); len(want) > 0 {
					c.Committed(c.out, len(want)-50) // so that it is killed at work, if it can be
					process.Kill()
				}
			}
			last := c.start()
			last.AwaitLog("running on") // from then on, a signal stops it cleanly
			defer last.Stop()
			var got []string
			for _, record := range c.Committed(c.out, len(want)) {
				if got = append(got, string(record.Value)); !strings.HasPrefix(string(record.Value), fmt.Sprintf(`{"k":%q`, record.Key)) || record.Timestamp.Year() != origin.Year() {
					t.Fatalf("%s has the key %q and the time %v", record.Value, record.Key, record.Timestamp)
				}
			}
			sameLines(t, got, want)
		})
	}
}

func TestAKeyBecomesIdleWhileItsTopicIsBusy(t *testing.T) {
	c := newCluster(t, "kafka", 1, "idle: 2s", "window: {key: k, session: 1s, watermark: per_key, "+count+"}, filter: k == 'quiet'")
	process := c.start()
	defer process.Stop()
	c.Produce(c.in, testkit.Record(0, "", `{"k":"quiet"}`))
	process.Await("the quiet key's session", func() bool {
		c.Produce(c.in, testkit.Record(0, "", `{"k":"busy"}`))
		ends, err := c.Admin.ListEndOffsets(t.Context(), c.out)
		return err == nil && ends[c.out][0].Offset > 0
	})
}
