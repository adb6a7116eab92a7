// Package exchange moves events between the stages of a pipeline, to the tasks
// that own their keys, and tells those tasks how far event time has come.
//
// It does no I/O and reads no clock. A [Sender] makes records and a [Transport]
// carries them: a repartition topic on Kafka, or memory in tests. A [Receiver] merges them
// by event time. What it has passed on is summed up in its [Senders], which are
// committed with its task's position.
package exchange

import (
	"slices"

	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/intake"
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
}

// Stage is a run of links whose tasks need no exchange of events between them.
type Stage struct {
	Index          int
	Previous, Next *Stage
	// Links are those of the pipeline's chain from First up to End.
	Links      []task.Link
	First, End int
	// Timed says that one of its own steps uses event time.
	Timed bool
	// SendsWatermarks says that a later stage has such a step.
	SendsWatermarks bool

	// The runner sets these before it starts a task.
	Tasks          int32
	Topic          string // that its events come by, unless it is the first
	MaxRecordBytes int    // of that topic, or 0 for no limit
	// BundleBytes is how large a record of several events may be. With 0, each has its own.
	BundleBytes int

	when *expr.Program
}

// Split returns the stages of a chain, of which there is one more than there are cuts.
func Split(chain *task.Chain, cuts []Cut) []*Stage {
	last := new(Stage)
	stages := []*Stage{last}
	for _, cut := range cuts {
		last.End = cut.Link
		last.Next = &Stage{Index: len(stages), Previous: last, First: cut.Link, when: cut.When}
		last = last.Next
		stages = append(stages, last)
	}
	last.End = len(chain.Links)
	for _, s := range slices.Backward(stages) {
		s.Links = chain.Links[s.First:s.End:s.End]
		s.Timed = slices.ContainsFunc(s.Links, usesEventTime)
		s.SendsWatermarks = s.Next != nil && (s.Next.Timed || s.Next.SendsWatermarks)
	}
	return stages
}

func usesEventTime(link task.Link) bool {
	stateful, ok := link.Step.(operator.Stateful)
	return ok && stateful.UsesEventTime()
}

// OwnerOf returns the task that has a key.
func (s *Stage) OwnerOf(key []byte) int32 { return s.ownerOfGroup(state.KeyGroup(key)) }

// ownerOfGroup gives each task a contiguous range of key groups.
func (s *Stage) ownerOfGroup(group int) int32 { return int32(group * int(s.Tasks) / state.KeyGroups) }

// GroupsOf returns that range of a task.
func (s *Stage) GroupsOf(task int32) state.GroupRange {
	first := func(task int32) int { return (int(task)*state.KeyGroups + int(s.Tasks) - 1) / int(s.Tasks) }
	return state.GroupRange{From: first(task), To: first(task + 1)}
}

// Partition returns the one partition that a task reads, in a stage after the first.
func (s *Stage) Partition() task.Partition {
	return task.Partition{Intake: &intake.Intake{Name: s.Topic}, Relayed: true}
}
