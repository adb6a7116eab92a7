package local

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/state"
)

const (
	checkpointName    = "local"
	checkpointVersion = 1

	// settleInterval keeps the disk writing between commits that are far apart.
	settleInterval = 250 * time.Millisecond
)

// checkpoint is what the runner commits together with the task's state. It keeps
// the entries of inputs and outputs that an edit has removed, in case they return.
type checkpoint struct {
	Version  int                        `json:"version"`
	Inputs   map[string]source.Position `json:"inputs"`
	Sources  map[string]string          `json:"sources"` // the Identity of each input
	Outputs  map[string]savedOutput     `json:"outputs"`
	Rejected map[string]int64           `json:"rejected"` // bad records written, by log table

	Topics   savedTopics `json:"topics,omitempty"`
	Replayed time.Time   `json:"replayed,omitzero"`
	Skipped  []string    `json:"skipped,omitempty"`
	// Restored says that the outputs have not been opened since a restore.
	Restored bool `json:"restored,omitempty"`
}

type savedOutput struct {
	Identity string    `json:"identity"`
	Mark     file.Mark `json:"mark"`
	Columns  []string  `json:"columns,omitempty"`
	// Closed says that this was the run's last commit, so that whatever follows
	// the mark was written by someone else.
	Closed bool `json:"closed,omitempty"`
}

func newCheckpoint() checkpoint {
	return checkpoint{
		Version: checkpointVersion,
		Inputs:  map[string]source.Position{}, Outputs: map[string]savedOutput{}, Rejected: map[string]int64{},
		Topics:  savedTopics{},
		Sources: map[string]string{},
	}
}

// load leaves c as it is if the store has no checkpoint.
func (c *checkpoint) load(store *state.Store) error {
	data := store.Meta(checkpointName)
	if data == nil {
		return store.Err()
	}
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > checkpointVersion {
		return fmt.Errorf("the state's positions are in format %d, and this version of Garnish reads up to %d; upgrade it", header.Version, checkpointVersion)
	}
	if err := json.Unmarshal(data, c); err != nil {
		return fmt.Errorf("the state's positions are damaged: %w", err)
	}
	return nil
}

func (r *Runner) restore() error {
	r.saved = newCheckpoint()
	if !r.Durable {
		return nil
	}
	if err := r.saved.load(r.Store); err != nil {
		return err
	}
	r.matchInputs()
	r.matchTopics()
	r.matchOutputs()
	for _, name := range r.Reset {
		r.forget(name)
	}
	return nil
}

// HasCheckpoint reports whether this runner has committed to a store.
func HasCheckpoint(store *state.Store) bool { return store.Meta(checkpointName) != nil }

func (r *Runner) commitPeriodically(ctx context.Context) error {
	if !r.Durable && r.Publisher == nil {
		return nil
	}
	timer := time.NewTimer(r.CommitInterval)
	defer timer.Stop()
	settling := time.NewTicker(settleInterval)
	defer settling.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-settling.C:
			r.settleOutputs()
			continue
		case <-timer.C:
		}
		r.settleOutputs()
		if err := r.Commit(); err != nil {
			return err
		}
		timer.Reset(r.CommitInterval)
	}
}

// settleOutputs takes no lock, so that the events go on meanwhile.
func (r *Runner) settleOutputs() {
	for _, o := range r.outputs {
		if o.Topic == "" {
			o.sink.Settle()
		}
	}
}

// Commit makes all that has been written so far durable.
func (r *Runner) Commit() error {
	if !r.Durable && r.Publisher == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.Durable {
		return r.publish()
	}
	return r.commitLocked()
}

// commitLast is the commit after which nothing is written.
func (r *Runner) commitLast() error {
	r.mu.Lock()
	r.closed, r.dirty = true, true
	r.mu.Unlock()
	return r.Commit()
}

// commitLocked is also how a store that is not durable spills to disk.
func (r *Runner) commitLocked() error {
	if r.broken != nil || r.Store == nil {
		return r.broken
	}
	if r.task != nil {
		r.task.Flush()
	}
	if !r.dirty && !r.Store.Dirty() {
		return nil
	}
	if r.Durable {
		defer r.Board.NoteCommit(time.Now())
		r.broken = r.saveCheckpoint()
	}
	r.dirty = false
	switch {
	case r.broken != nil:
	case r.Durable && r.Publisher != nil:
		r.broken = r.publish()
	default:
		r.broken = r.Store.Commit(r.Durable)
	}
	if r.broken == nil && r.Durable && len(r.subscriptions) > 0 {
		r.Committed(r.offsets())
	}
	return r.broken
}

func (r *Runner) saveCheckpoint() error {
	for _, o := range r.outputs {
		if o.sink == nil {
			continue
		}
		mark, err := o.sink.Sync()
		if err != nil {
			return err
		}
		r.saved.Outputs[o.Name] = savedOutput{Identity: o.Identity, Mark: mark, Columns: o.columns, Closed: r.closed}
	}
	if r.task != nil {
		r.notePositions()
	}
	data, err := json.Marshal(r.saved)
	r.Store.SetMeta(checkpointName, data)
	return err
}

func (r *Runner) notePositions() {
	for i, position := range r.task.Positions() {
		in := r.inputs[i]
		in.committed = position
		if in.Topics != nil {
			r.savePartition(in)
		} else if !in.Unrepeatable {
			r.saved.Inputs[in.Intake.Name] = position
		}
		r.saved.Sources[in.Intake.Name] = in.Identity
	}
}
