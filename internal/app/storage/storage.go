// Package storage is a pipeline's state folder: its layout, its store, and what
// edits, resets and savepoints do to it before a run.
package storage

import (
	"context"
	"fmt"

	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// Storage is where a run keeps its state and its tables.
type Storage struct {
	Dir     string
	Durable bool // else Dir is temporary, and may not exist yet
	// SpareBytes, if not nil, returns the memory that state may use for now beyond its own.
	SpareBytes func() int64
	// DB and Store are nil until Open.
	DB    *state.DB
	Store *state.Store
	// Publisher is nil unless the local runner writes to topics.
	Publisher local.Publisher
}

// Open opens the store for a run, and claims it for the plan's runner.
func (s *Storage) Open(p *plan.Plan, memoryBytes int64, closers *cleanup.Stack) (err error) {
	s.DB, err = state.Open(s.Dir, state.Options{MemoryBytes: memoryBytes, SpareBytes: s.SpareBytes, Scratch: !s.Durable})
	if err != nil {
		return err
	}
	closers.Push(s.DB.Close)
	s.Store, err = s.DB.Task(0)
	if err != nil || !s.Durable {
		return err
	}
	if err := CheckRunner(p, s.Dir, s.Store); err != nil {
		return err
	}
	if err := Claim(s.Dir, p.Pipeline.Runner); err != nil {
		return err
	}
	if p.Live {
		p.Log.Info(fmt.Sprintf("running on the %s runner, with state in %s", p.Pipeline.Runner, s.Dir))
	}
	return nil
}

// Task returns the one task of the local runner, for changes outside a run.
func (s *Storage) Task(ctx context.Context, chain *task.Chain) savepoint.Task {
	t := savepoint.Task{Store: s.Store, Steps: savepoint.StatefulSteps(chain.Links), Layout: chain.Env.Layout}
	t.Commit = func() error {
		if s.Publisher != nil {
			return s.Publisher.Commit(ctx)
		}
		return s.Store.Commit(true)
	}
	return t
}
