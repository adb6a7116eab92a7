package kafka

import (
	"slices"
	"sync"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/task"
)

// tally is what an instance's tasks have committed.
type tally struct {
	mu             sync.Mutex
	events, errors int64
	outputs        []int64
	holdings       map[taskID]holding
}

// holding is what a task had at its last commit.
type holding struct {
	parked int64
	shards []report.Table
}

// uncommitted is what a session has yet to add to the tally.
type uncommitted struct {
	counted task.Counts // the task's, at the last commit
	events  int64       // read since then
	written []int64     // events by output, since then

	// How many records have been looked at for events: in all, and of the present job.
	records, recordsOfJob int64
}

// countEvents follows each advance. It leaves out the records that are gaps in the offsets.
func (s *session) countEvents(job *task.Job, more bool) {
	passed := s.driver.Task().Counts().Records - s.records
	for i := range passed {
		if job.Chunk.Records[s.recordsOfJob+i].Message != nil {
			s.events++
		}
	}
	s.records += passed
	s.recordsOfJob += passed
	if !more {
		s.recordsOfJob = 0
	}
}

// add takes in a session's figures after a commit.
func (t *tally) add(s *session) {
	var shards report.Summary
	s.shards.Report(&shards)
	counts := s.driver.Task().Counts()
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.id.stage.Index == 0 {
		t.events += s.events
	}
	t.errors += counts.Errors - s.counted.Errors
	for i, events := range s.written {
		t.outputs[i] += events
	}
	if t.holdings == nil {
		t.holdings = map[taskID]holding{}
	}
	t.holdings[s.id] = holding{parked: counts.Parked, shards: shards.Tables}
	s.counted = counts
	s.events = 0
	clear(s.written)
}

func (t *tally) addRejections(output int, count int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outputs[output] += count
}

func (t *tally) forget(id taskID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.holdings, id)
}

// Report adds this instance's figures to a summary. It may be called at any time.
func (r *Runner) Report(summary *report.Summary) {
	t := &r.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	summary.Events, summary.Errors = t.events, t.errors
	for i, output := range r.Chain.Env.Pipeline.Outputs {
		summary.Outputs = append(summary.Outputs, report.Output{Name: output.Name, Events: t.outputs[i]})
	}
	for _, held := range t.holdings {
		summary.Parked += held.parked
		for _, shard := range held.shards {
			i := slices.IndexFunc(summary.Tables, func(table report.Table) bool { return table.Name == shard.Name })
			if i < 0 {
				summary.Tables = append(summary.Tables, shard)
				continue
			}
			sum := &summary.Tables[i]
			sum.Rows, sum.Versions, sum.Bytes = sum.Rows+shard.Rows, sum.Versions+shard.Versions, sum.Bytes+shard.Bytes
			sum.OnDisk = sum.OnDisk || shard.OnDisk
		}
	}
}

// Progress returns zeros, since topics have no end to make progress towards.
func (*Runner) Progress() (read, total int64) { return 0, 0 }
