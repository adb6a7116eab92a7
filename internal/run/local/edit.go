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
		renamed := func(o Output) bool { return o.Identity == saved.Identity && o.Stream == nil && !o.isConnector() }
		if i := slices.IndexFunc(r.Outputs, renamed); !slices.ContainsFunc(r.Outputs, same) {
			name = unusedPrefix + saved.Identity
			if i >= 0 {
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
	formerNames := map[string]string{}
	unclaimed := maps.Clone(r.saved.Sources)
	var changed []Input
	for _, in := range r.Inputs {
		name := in.key()
		if unclaimed[name] == in.Identity || in.Topics != nil {
			delete(unclaimed, name)
		} else {
			changed = append(changed, in)
		}
	}
	for _, in := range changed {
		for _, old := range slices.Sorted(maps.Keys(unclaimed)) {
			if r.succeeds(in, old) {
				formerNames[in.key()] = old
				delete(unclaimed, old)
				break
			}
		}
	}
	rename(r.saved.Inputs, r.formerPartitionNames(formerNames))
	rename(r.saved.Sources, formerNames)
}

// succeeds reports whether an input goes on from where the one with an old name stopped.
func (r *Runner) succeeds(in Input, old string) bool {
	_, known := r.saved.Inputs[in.key()]
	taken := slices.ContainsFunc(r.Inputs, func(other Input) bool { return other.key() == old })
	return !known && !taken && r.saved.Sources[old] == in.Identity
}

// matchTopics hands the positions in a topic that its input no longer reads to one
// that does and has none. So inputs may be renamed, or even swap names or topics.
func (r *Runner) matchTopics() {
	topics := r.saved.Topics
	for _, key := range slices.Sorted(maps.Keys(topics)) {
		saved := topics[key]
		reads := func(in Input) bool { return in.Topics != nil && in.Topics.Has(saved.Name) }
		if slices.ContainsFunc(r.Inputs, func(in Input) bool { return in.Intake.Name == topics.inputOf(key) && reads(in) }) {
			continue
		}
		heir := slices.IndexFunc(r.Inputs, func(in Input) bool { return reads(in) && topics.keysOf(in.Intake.Name)[saved.Name] == "" })
		if heir >= 0 {
			saved.Input = r.Inputs[heir].Intake.Name
			topics[key] = saved
		}
	}
}

// rename moves entries from their former names, all at once.
func rename[V any](entries map[string]V, formerNames map[string]string) {
	before := maps.Clone(entries)
	for name, old := range formerNames {
		delete(entries, name)
		delete(entries, old)
	}
	for name, old := range formerNames {
		if entry, ok := before[old]; ok {
			entries[name] = entry
		}
	}
}

// forget has an input or output start afresh, or a table's bad records be
// reported anew.
func (r *Runner) forget(name string) {
	delete(r.saved.Inputs, name)
	r.forgetPartitions(name)
	for _, key := range r.saved.Topics.keysOf(name) {
		delete(r.saved.Topics, key)
	}
	delete(r.saved.Outputs, name)
	maps.DeleteFunc(r.saved.Rejected, func(log string, _ int64) bool { return strings.HasPrefix(log, name+" ") })
}
