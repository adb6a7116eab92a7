package kafka

import (
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/task/operator"
)

// stage is an exchange.Stage and its topics. Its Tasks are those at the start, and
// only the first stage can gain more.
type stage struct {
	*exchange.Stage
	id     string   // of its first step; empty for the first stage
	prefix string   // of its topics and transactional IDs
	topics []string // that its tasks read, as at the start
	// messageBytes is the largest message of its repartition topic.
	messageBytes int

	goals atomic.Pointer[goals] // nil while its tasks are to read on and on
}

// taskID names a task within one run.
type taskID struct {
	stage  *stage
	number int32
}

func (id taskID) String() string {
	if id.stage.Index == 0 {
		return fmt.Sprintf("task %d", id.number)
	}
	return fmt.Sprintf("task %d of %s", id.number, id.stage.Links[0].Name)
}

// name is also the task's transactional ID.
func (id taskID) name() string { return fmt.Sprintf("%s-task-%d", id.stage.prefix, id.number) }

// The numbers of the stores in an instance's state. Store 0 is Config.Instance.
const (
	ledgerStore    = 1
	scratchStore   = 2
	storesPerStage = 1 << 20
)

func (id taskID) store() int { return (id.stage.Index+1)*storesPerStage + int(id.number) }

func changelogTopic(prefix string) string   { return prefix + "-changelog" }
func repartitionTopic(prefix string) string { return prefix + "-repartition" }

func cutStages(cfg *Config) []*stage {
	group := cfg.Cluster.Config.Group
	split := exchange.Split(cfg.Chain, cfg.Cuts)
	stages := []*stage{{Stage: split[0], prefix: journal.TopicSafe(group)}}
	for _, later := range split[1:] {
		id := later.Links[0].ID
		for slices.ContainsFunc(stages, func(other *stage) bool { return other.id == id }) {
			id += "+" // steps without state may share an ID
		}
		stages = append(stages, newLaterStage(group, id, later))
	}
	return stages
}

func newLaterStage(group, id string, of *exchange.Stage) *stage {
	prefix := journal.TopicSafe(group) + "-" + journal.TopicSafe(id)
	of.Topic = repartitionTopic(prefix)
	return &stage{Stage: of, id: id, prefix: prefix, topics: []string{of.Topic}}
}

func (s *stage) statefulIDs() (ids []string) {
	for _, link := range s.Links {
		if _, ok := link.Step.(operator.Stateful); ok {
			ids = append(ids, link.ID)
		}
	}
	return ids
}

// corrects reports whether the stage's tasks have work whenever a table changes.
func (s *stage) corrects() bool { return len(s.Links) > 0 && s.Links[0].ID == config.KeeperKind }
