package local

import (
	"encoding/json"
	"fmt"
	"time"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/state"
)

const (
	checkpointName    = "local"
	checkpointVersion = 3 // as the state folder's, since a changelog has no other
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
	// Unstarted says that no run has done more than find where its inputs start.
	Unstarted bool `json:"unstarted,omitempty"`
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
	c.Version = checkpointVersion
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
		if err := driver.ForgetSink(r.Store, name); err != nil {
			return err
		}
	}
	return nil
}

// HasCheckpoint reports whether this runner has committed to a store.
func HasCheckpoint(store *state.Store) bool { return store.Meta(checkpointName) != nil }

// saveCheckpoint puts the files' marks and the positions in the store.
func (r *Runner) saveCheckpoint(positions []source.Position) error {
	for _, o := range r.outputs {
		if o.file == nil {
			continue
		}
		mark, err := o.file.Mark()
		if err != nil {
			return err
		}
		r.saved.Outputs[o.Name] = savedOutput{Identity: o.Identity, Mark: mark, Columns: o.columns, Closed: r.closed}
	}
	r.notePositions(positions)
	data, err := json.Marshal(r.saved)
	r.Store.SetMeta(checkpointName, data)
	return err
}

func (r *Runner) notePositions(positions []source.Position) {
	for i, position := range positions {
		in := r.inputs[i]
		in.committed = position
		if in.Topics != nil {
			r.savePartition(in)
		} else if !in.Unrepeatable {
			r.saved.Inputs[in.key()] = position
		}
		r.saved.Sources[in.Intake.Name] = in.Identity
	}
}
