package plan

import (
	"bytes"
	"encoding/json"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

const descriptionName = "description"

// Description is what must be known of a pipeline to save its state. A run leaves
// it in the store, so that a state folder can be read without the pipeline file,
// or after an edit to it.
type Description struct {
	Pipeline string          `json:"pipeline"`
	Steps    savepoint.Steps `json:"steps"` // those that can have state
	// Histories are the tables that keep versions which their sources may forget.
	Histories []string `json:"histories,omitempty"`
}

// Describe returns the description of the pipeline.
func (p *Plan) Describe() Description {
	d := Description{Pipeline: p.Pipeline.Name}
	for i, link := range p.Chain.Links {
		if !isStateful(link) {
			continue
		}
		s := savepoint.Step{ID: link.ID, Kind: config.Kind(p.Pipeline.Steps[i])}
		if keyed, ok := link.Step.(operator.Keyed); ok {
			s.Key = keyed.Partitioning()
		}
		d.Steps = append(d.Steps, s)
	}
	for _, t := range p.Pipeline.Tables {
		timedLog := t.Time != "" && connectors.TraitsOf(&t.Source).Log
		if t.Versioned || timedLog {
			d.Histories = append(d.Histories, t.Name)
		}
	}
	return d
}

// SaveTo leaves d in a store, for its next commit.
func (d Description) SaveTo(store *state.Store) {
	data, _ := json.Marshal(d) // strings always encode
	if !bytes.Equal(data, store.Meta(descriptionName)) {
		store.SetMeta(descriptionName, data)
	}
}

// Recall puts what the last run left in a store, if anything, before what d says.
func (d Description) Recall(store *state.Store) Description {
	var stored Description
	if json.Unmarshal(store.Meta(descriptionName), &stored) != nil {
		return d
	}
	for _, s := range d.Steps {
		if _, found := stored.Steps.Find(s.ID); !found {
			stored.Steps = append(stored.Steps, s)
		}
	}
	return stored
}
