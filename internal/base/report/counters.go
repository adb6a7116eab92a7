package report

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// The counts that mean the same for every step that has them.
const (
	// Late counts events that came after their time had passed.
	Late = "late"
	// NoKey counts events whose key was null or absent.
	NoKey = "no_key"
)

// Step is the figures of one step other than a join.
type Step struct {
	Step string `json:"step"`
	// Counts has every count that the step keeps, also those that are zero.
	Counts map[string]int64 `json:"counts"`
	// Late is nil for a step that no event can be late for.
	Late *Lateness `json:"late,omitempty"`
}

// Counters gathers one step's figures over all workers and tasks. A step that
// embeds it is a operator.Reporter.
type Counters struct {
	step   string
	counts map[string]*atomic.Int64
	late   *LateEvents // or nil
}

// NewCounters returns the counters of the step that messages call step.
func NewCounters(step string) *Counters {
	return &Counters{step: step, counts: map[string]*atomic.Int64{}}
}

// StepName returns what messages call the step.
func (c *Counters) StepName() string { return c.step }

// Counter adds a count, while the step is being built. Its name is in snake
// case, and reads well after a number.
func (c *Counters) Counter(name string) *atomic.Int64 {
	c.counts[name] = new(atomic.Int64)
	return c.counts[name]
}

// Report adds the step to a summary. It may be called at any time.
func (c *Counters) Report(summary *Summary) {
	figures := Step{Step: c.step, Counts: map[string]int64{}, Late: c.late.figures()}
	for name, count := range c.counts {
		figures.Counts[name] = count.Load()
	}
	summary.Steps = append(summary.Steps, figures)
}

// stepText is empty if all counts are zero.
func stepText(s Step) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.Counts)) {
		if count := s.Counts[name]; count > 0 {
			parts = append(parts, Number(count)+" "+name)
		}
	}
	return strings.Join(parts, ", ")
}
