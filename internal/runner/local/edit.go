package local

import (
	"maps"
	"slices"
	"strings"
)

// This file fits a checkpoint to a pipeline that has been edited since.

// unusedPrefix starts the key of a saved output whose file nothing writes just now.
const unusedPrefix = "\x00"

// matchOutputs files each saved output under the name that now writes its file.
// Otherwise a new name, or a return to an earlier file, would empty that file.
func (r *Runner) matchOutputs() {
	matched := map[string]savedOutput{}
	for name, saved := range r.saved.Outputs {
		same := func(o Output) bool { return o.Identity == saved.Identity && o.Name == name }
		renamed := func(o Output) bool { return o.Identity == saved.Identity && o.Stream == nil }
		if i := slices.IndexFunc(r.Outputs, renamed); !slices.ContainsFunc(r.Outputs, same) {
			if name = unusedPrefix + saved.Identity; i >= 0 {
				name = r.Outputs[i].Name
			}
		}
		matched[name] = saved
	}
	r.saved.Outputs = matched
}

// matchInputs hands a position on to an input that has only been renamed, which
// would otherwise deliver every event again.
func (r *Runner) matchInputs() {
	for _, in := range r.Inputs {
		for _, old := range slices.Sorted(maps.Keys(r.saved.Sources)) {
			_, known := r.saved.Inputs[in.Intake.Name]
			_, subscribed := r.saved.Topics[in.Intake.Name]
			taken := slices.ContainsFunc(r.Inputs, func(other Input) bool { return other.Intake.Name == old })
			if !known && !subscribed && !taken && r.saved.Sources[old] == in.Identity {
				rename(r.saved.Inputs, old, in.Intake.Name)
				rename(r.saved.Topics, old, in.Intake.Name)
				delete(r.saved.Sources, old)
			}
		}
	}
}

func rename[V any](entries map[string]V, old, name string) {
	if entry, ok := entries[old]; ok {
		entries[name] = entry
		delete(entries, old)
	}
}

// forget has an input or output start afresh, or a table's bad records be
// reported anew.
func (r *Runner) forget(name string) {
	delete(r.saved.Inputs, name)
	delete(r.saved.Topics, name)
	delete(r.saved.Outputs, name)
	maps.DeleteFunc(r.saved.Rejected, func(log string, _ int64) bool { return strings.HasPrefix(log, name+" ") })
}
