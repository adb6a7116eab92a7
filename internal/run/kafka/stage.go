package kafka

import (
	"fmt"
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

// taskWithStore finds none for the instance's own stores, or for those of a stage that is gone.
func (r *Runner) taskWithStore(store int) (id taskID, found bool) {
	index := store/storesPerStage - 1
	if index < 0 || index >= len(r.stages) {
		return taskID{}, false
	}
	return taskID{stage: r.stages[index], number: int32(store % storesPerStage)}, true
}

func (id taskID) opening() Opening {
	s := id.stage
	opening := Opening{Name: id.name(), First: s.First, End: s.End, Tasks: int(s.Tasks)}
	if s.Index > 0 {
		opening.Owns = func(key []byte) bool { return s.OwnerOf(key) == id.number }
	}
	return opening
}

func changelogTopic(prefix string) string   { return prefix + "-changelog" }
func repartitionTopic(prefix string) string { return prefix + "-repartition" }

func cutStages(cfg *Config) []*stage {
	group := cfg.Cluster.Config.Group
	split := exchange.Split(cfg.Chain, cfg.Cuts)
	stages := []*stage{{Stage: split[0], prefix: journal.TopicSafe(group)}}
	for _, later := range split[1:] {
		stages = append(stages, newLaterStage(group, cfg.Topology.Stages[later.Index].ID, later))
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
