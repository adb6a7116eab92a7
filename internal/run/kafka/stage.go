package kafka

import (
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/run/history"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// Cut is where a stage after the first begins.
type Cut struct {
	// Link is the place in the chain of the operator.Keyed that the stage starts with.
	Link int
	// When is nil, or a condition without which an event may go to any task. It
	// gives the same answer wherever it is evaluated.
	When *expr.Program
	// Histories has what the stage's steps start from. Only keyed steps have any.
	Histories *history.Loader
}

// stage is a run of links whose tasks need no exchange of events between them.
type stage struct {
	index      int
	id         string // of its first step; empty for the first stage
	prefix     string // of its topics and transactional IDs
	first, end int
	links      []task.Link
	cut        Cut
	topics     []string // that its tasks read, as at the start
	tasks      int32    // at the start; only the first stage can gain more
	// messageBytes is the largest message of its repartition topic.
	messageBytes int
	previous     *stage
	next         *stage
	timed        bool // one of its own steps uses event time
	marked       bool // a later stage has such a step

	goals atomic.Pointer[goals] // nil while its tasks are to read on and on
}

// taskID names a task within one run.
type taskID struct {
	stage  *stage
	number int32
}

func (id taskID) String() string {
	if id.stage.index == 0 {
		return fmt.Sprintf("task %d", id.number)
	}
	return fmt.Sprintf("task %d of %s", id.number, id.stage.links[0].Name)
}

// name is also the task's transactional ID.
func (id taskID) name() string { return fmt.Sprintf("%s-task-%d", id.stage.prefix, id.number) }

// The numbers of the stores in an instance's state. Store 0 is Config.Instance.
const (
	ledgerStore    = 1
	scratchStore   = 2
	storesPerStage = 1 << 20
)

func (id taskID) store() int { return (id.stage.index+1)*storesPerStage + int(id.number) }

func changelogTopic(prefix string) string   { return prefix + "-changelog" }
func repartitionTopic(prefix string) string { return prefix + "-repartition" }

func cutStages(cfg *Config) []*stage {
	first := &stage{prefix: journal.TopicSafe(cfg.Cluster.Config.Group)}
	stages := []*stage{first}
	for _, cut := range cfg.Cuts {
		s := &stage{index: len(stages), id: cfg.Chain.Links[cut.Link].ID, first: cut.Link, cut: cut, previous: stages[len(stages)-1]}
		for slices.ContainsFunc(stages, func(other *stage) bool { return other.id == s.id }) {
			s.id += "+" // steps without state may share an ID
		}
		s.prefix = stagePrefix(cfg.Cluster.Config.Group, s.id)
		s.topics = []string{repartitionTopic(s.prefix)}
		s.previous.next, s.previous.end = s, cut.Link
		stages = append(stages, s)
	}
	stages[len(stages)-1].end = len(cfg.Chain.Links)
	for _, s := range slices.Backward(stages) {
		s.links = cfg.Chain.Links[s.first:s.end:s.end]
		s.timed = slices.ContainsFunc(s.links, usesEventTime)
		s.marked = s.next != nil && (s.next.timed || s.next.marked)
	}
	return stages
}

func stagePrefix(group, id string) string {
	return journal.TopicSafe(group) + "-" + journal.TopicSafe(id)
}

func usesEventTime(link task.Link) bool {
	stateful, ok := link.Step.(operator.Stateful)
	return ok && stateful.UsesEventTime()
}

func (s *stage) statefulIDs() (ids []string) {
	for _, link := range s.links {
		if _, ok := link.Step.(operator.Stateful); ok {
			ids = append(ids, link.ID)
		}
	}
	return ids
}

// ownerOf returns the task that has a key's group. Each has a contiguous range.
func (s *stage) ownerOf(keyGroup int) int32 { return int32(keyGroup * int(s.tasks) / state.KeyGroups) }
