package launch

import (
	"bytes"
	"encoding/json"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

const descriptionName = "description"

// description is what must be known of a pipeline to save its state. A run leaves
// it in the store, so that a state folder can be read without the pipeline file,
// or after an edit to it.
type description struct {
	Pipeline string          `json:"pipeline"`
	Steps    savepoint.Steps `json:"steps"` // those that can have state
	// Histories are the tables that keep versions which their sources may forget.
	Histories []string `json:"histories,omitempty"`
}

func (e *Engine) describe() description {
	d := description{Pipeline: e.pipeline.Name}
	for i, link := range e.chain.Links {
		if !isStateful(link) {
			continue
		}
		s := savepoint.Step{ID: link.ID, Kind: config.Kind(e.pipeline.Steps[i])}
		if keyed, ok := link.Step.(operator.Keyed); ok {
			s.Key = keyed.Partitioning()
		}
		d.Steps = append(d.Steps, s)
	}
	for _, t := range e.pipeline.Tables {
		if t.Versioned || t.Time != "" && (t.Topic != "" || t.Follow) {
			d.Histories = append(d.Histories, t.Name)
		}
	}
	return d
}

func (e *Engine) rememberDescription(store *state.Store) { e.describe().saveTo(store) }

func (d description) saveTo(store *state.Store) {
	data, _ := json.Marshal(d) // strings always encode
	if !bytes.Equal(data, store.Meta(descriptionName)) {
		store.SetMeta(descriptionName, data)
	}
}

// recall puts what the last run left in a store, if anything, before what d says.
func (d description) recall(store *state.Store) description {
	var stored description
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
