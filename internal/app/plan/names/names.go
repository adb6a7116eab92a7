// Package names finds the misspelt names of a pipeline.
//
// It follows the events' shape from the sources to the outputs, and judges every
// name that is read on the way. One that fixed columns lack, or that a sample lacks
// while a near one is there, is a problem. Other absent ones are looked out for
// during the run, and reported if they never come.
package names

import (
	"sync"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/task"
)

// maxRowsSearched is how many rows of each table are searched for a name before it is refused.
const maxRowsSearched = 1_000_000

// Checker checks the names of one compiled pipeline, and knows which have yet to be seen.
type Checker struct {
	pipeline *config.Pipeline
	chain    *task.Chain
	inputs   []task.Partition
	redact   func(string) string
	outputs  []*shape.Watch // nil for one that names no field

	mu      sync.Mutex
	columns []absence // of tables, whose rows no Watch sees
	noted   []unseen  // found by a look at a table or a history
}

// NewChecker takes a partition for each input, and what removes secrets from a text.
func NewChecker(chain *task.Chain, inputs []task.Partition, redact func(string) string) *Checker {
	p := chain.Env.Pipeline
	c := &Checker{pipeline: p, chain: chain, inputs: inputs, redact: redact, outputs: make([]*shape.Watch, len(p.Outputs))}
	for i, o := range p.Outputs {
		if o.Key != nil || o.Columns != nil || config.PartitionFields(&o) != nil || o.DeleteWhen != "" {
			c.outputs[i] = shape.NewWatch(chain.Env.Layout)
		}
	}
	return c
}

// Check returns config.Problems for misspelt names, and otherwise has the absent
// ones looked out for. Before it refuses names, it has widen search for them and
// add what it finds to the samples, since they may only be rare.
func (c *Checker) Check(seen Evidence, widen func(suspects []string) error) (*Survey, error) {
	s, err := c.survey(seen)
	if err == nil && s.suspects != nil {
		if err := widen(s.suspects); err != nil {
			return nil, err
		}
		seen.Rows = max(seen.Rows, maxRowsSearched)
		s, err = c.survey(seen)
	}
	if err != nil {
		return nil, err
	}
	if s.problems != nil {
		return nil, s.problems
	}
	c.lookOutFor(s.absent)
	c.noteUnseenColumns(seen.Tables)
	return s, nil
}
