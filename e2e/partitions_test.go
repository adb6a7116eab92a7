package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

func TestAPipelineThatBeganWithoutATaskLimitGainsATaskForEachPartition(t *testing.T) {
	const partitions = 12
	s := newSite(t)
	s.check(os.CopyFS(s.dir, os.DirFS(filepath.Join(fixtures, "4"))))
	s.append("riders.jsonl", s.read("later/riders.jsonl"))
	s.finishFixtureOnKafka()
	k := testkit.KafkaAt(t, s.read("brokers"))
	_, err := k.Admin.UpdatePartitions(t.Context(), partitions, "events")
	s.check(err)
	s.garnish("run", "kafka.yaml", "--until-end", "--state", t.TempDir()).Exit(0)
	topics, err := k.Admin.ListTopics(t.Context(), "rides-changelog")
	s.check(err)
	if got := len(topics["rides-changelog"].Partitions); got != partitions {
		t.Errorf("the first stage has %d tasks, want %d", got, partitions)
	}
}

func TestASavepointSharesPartitionsAmongOtherTasks(t *testing.T) {
	const partitions, each = 21, 100
	s := newSite(t)
	k := s.startBroker()
	k.Create("in", partitions)
	k.Create("counted", 1)
	for round, tasks := range []int{2, 13, 30} {
		var records []*kgo.Record
		for id := round * each; id < (round+1)*each; id++ {
			records = append(records, testkit.Record(int32(id%partitions), "", fmt.Sprintf(`{"id":%d,"k":1,"t":%d}`, id, 1_700_000_000+id)))
		}
		k.Produce("in", records...)
		s.write("p.yaml", fmt.Sprintf(`kafka: {brokers: '${file:brokers}', group: g%d, tasks: %[1]d}
inputs: {e: {topic: in, time: t}}
steps: [{name: f, features: {key: k, into: ., compute: {n: {fn: count, over: 1h}}}}]
outputs: {o: {topic: counted}}`, tasks))
		run := []string{"run", "p.yaml", "--until-end", "--state", t.TempDir()}
		if round > 0 {
			run = append(run, "--from", fmt.Sprint("savepoint", round-1))
		}
		s.garnish(run...).Exit(0)
		s.garnish("savepoint", "p.yaml", fmt.Sprint("savepoint", round)).Exit(0)
	}
	for i, record := range k.Committed("counted", 3*each) {
		var got struct{ ID, N int }
		s.check(json.Unmarshal(record.Value, &got))
		if got.ID != i || got.N != i+1 {
			t.Fatalf("output %d is %s", i, record.Value)
		}
	}
}
