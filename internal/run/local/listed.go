package local

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// An input whose reader is a source.Lister stays among the task's partitions, as one
// that is empty. So a live run goes on while it has no other, and reading it is what
// finds new ones. Each that it finds is an input too, saved under its own name.

// partitionPrefix starts the keys of an input's partitions, and the name of no input.
func partitionPrefix(input string) string { return input + "\x00" }

// watchLister comes once an input is open.
func (r *Runner) watchLister(in *input) {
	if lister, ok := in.reader.(source.Lister); ok {
		in.Empty = true
		lister.OnNewPartition(func() { r.grown.Store(true) })
	}
}

// openListed opens the partitions that have been found since the last call. It comes
// while nothing is being read. The context must last as long as the reading does.
func (r *Runner) openListed(ctx context.Context) error {
	for _, in := range r.inputs {
		lister, ok := in.reader.(source.Lister)
		if !ok {
			continue
		}
		for _, partition := range lister.TakePartitions() {
			settings := in.Input
			settings.Name = partitionPrefix(in.key()) + partition.Name
			settings.Source = partition.Source
			settings.Empty = false
			if err := r.openInput(ctx, settings); err != nil {
				return err
			}
			for _, name := range partition.Parents {
				r.linkParent(partitionPrefix(in.key()) + name)
			}
		}
	}
	return nil
}

// linkParent makes the input with a key a parent of the one that was opened last.
func (r *Runner) linkParent(key string) {
	child := r.inputs[len(r.inputs)-1]
	at := slices.IndexFunc(r.inputs, func(in *input) bool { return in.key() == key })
	child.parents = append(child.parents, r.inputs[at])
}

// awaitsParents is true only where a parent was read to its end for a sample, and
// those events have yet to be processed.
func (in *input) awaitsParents() bool {
	in.parents = slices.DeleteFunc(in.parents, func(parent *input) bool { return parent.status == task.Ended })
	return len(in.parents) > 0
}

// addListed is openListed for a runner that has begun to read. A stop leaves the
// partitions unopened, and the run to finish what it has taken from the others.
func (r *Runner) addListed(ctx context.Context) error {
	err := r.openListed(ctx)
	r.notePipes()
	r.arrangeInputs()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// addListedEarly is for partitions that appear before the task is opened.
func (r *Runner) addListedEarly(ctx context.Context) error {
	if !r.grown.Swap(false) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.addListed(ctx)
}

// formerPartitionNames adds the partitions of the inputs that have been renamed.
func (r *Runner) formerPartitionNames(formerNames map[string]string) map[string]string {
	all := maps.Clone(formerNames)
	for name, old := range formerNames {
		for key := range r.saved.Inputs {
			if partition, ok := strings.CutPrefix(key, partitionPrefix(old)); ok {
				all[partitionPrefix(name)+partition] = key
			}
		}
	}
	return all
}

func (r *Runner) forgetPartitions(input string) {
	maps.DeleteFunc(r.saved.Inputs, func(key string, _ source.Position) bool {
		return strings.HasPrefix(key, partitionPrefix(input))
	})
}
