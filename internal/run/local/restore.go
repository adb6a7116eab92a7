package local

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
)

// This file turns a checkpoint into a savepoint's progress, and back.

func partitionName(input, topic string, partition int) string {
	if topic == "" {
		return input
	}
	return input + " " + event.PartitionOrigin(topic, int32(partition))
}

// SavedProgress returns how far the runs with a store have come, or nil if there were none.
func SavedProgress(store *state.Store) (*savepoint.Progress, error) {
	saved := newCheckpoint()
	if err := saved.load(store); err != nil || !HasCheckpoint(store) {
		return nil, err
	}
	clock, err := task.LoadClock(store)
	progress := &savepoint.Progress{Watermark: savepoint.TimeOf(clock.Watermark), Freed: savepoint.TimeOf(clock.Freed), Rejected: saved.Rejected}
	for _, name := range slices.Sorted(maps.Keys(saved.Inputs)) {
		only := savepoint.Partition{Position: saved.Inputs[name], Watermark: savepoint.Lookup(clock.Partitions, name)}
		progress.Inputs = append(progress.Inputs, savepoint.Input{Name: name, Identity: saved.Sources[name], Partitions: []savepoint.Partition{only}})
	}
	for _, key := range slices.Sorted(maps.Keys(saved.Topics)) {
		name := saved.Topics.inputOf(key)
		in := savepoint.Input{Name: name, Topic: saved.Topics[key].Name, Identity: saved.Sources[name]}
		for i, position := range saved.Topics[key].Partitions {
			in.Partitions = append(in.Partitions, savepoint.Partition{Position: position, Watermark: savepoint.Lookup(clock.Partitions, partitionName(name, in.Topic, i))})
		}
		progress.Inputs = append(progress.Inputs, in)
	}
	for _, name := range slices.Sorted(maps.Keys(saved.Outputs)) {
		o := saved.Outputs[name]
		progress.Outputs = append(progress.Outputs, savepoint.Output{Name: name, Identity: o.Identity, Mark: o.Mark, Columns: o.Columns})
	}
	return progress, err
}

// StartFrom has the next run with a store go on from where another pipeline had come.
func StartFrom(store *state.Store, progress *savepoint.Progress) error {
	saved := newCheckpoint()
	watermarks := map[string]event.Time{}
	saved.Restored = true
	maps.Copy(saved.Rejected, progress.Rejected)
	for _, in := range progress.Inputs {
		saved.Sources[in.Name] = in.Identity
		if in.Topic != "" {
			saved.Topics.add(in.Name, in.Topic, in.Positions())
		} else if len(in.Partitions) > 0 {
			saved.Inputs[in.Name] = in.Partitions[0].Position
		}
		for i, p := range in.Partitions {
			watermarks[partitionName(in.Name, in.Topic, i)] = p.Watermark.Value()
		}
	}
	for _, o := range progress.Outputs {
		saved.Outputs[o.Name] = savedOutput{Identity: o.Identity, Mark: o.Mark, Columns: o.Columns}
	}
	task.StoredClock{Watermark: progress.Watermark.Value(), Partitions: watermarks, Freed: progress.Freed.Value(), Inherited: progress.Inherited}.Save(store)
	data, err := json.Marshal(saved)
	store.SetMeta(checkpointName, data)
	return err
}

// adoptOutput opens a file for the first time since a restore. The pipeline that
// was saved may have written on, or may have run somewhere else.
func (r *Runner) adoptOutput(o *output, mark file.Mark) (err error) {
	var aside string
	o.file, aside, err = o.File.Adopt(mark)
	if err != nil {
		return err
	}
	if aside != "" {
		r.Log.Warn(fmt.Sprintf("%s held more than the restored state accounts for, and that has been moved to %s", o.File.Path, aside))
	}
	if o.file.Len() < mark.Length {
		r.Log.Warn(fmt.Sprintf("%s lacks the %d bytes that were written before the state was saved, so it gets only what follows them", o.File.Path, mark.Length))
	}
	return nil
}
