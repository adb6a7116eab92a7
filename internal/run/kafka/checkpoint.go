package kafka

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/state"
)

const (
	checkpointName = "kafka"
	// In format 2 a sender may have been taken beyond the position. It reads format 1 as it is.
	formatVersion = 2
)

// checkpoint is a task's position record. It keeps the entries of inputs that an
// edit has removed, in case they return.
type checkpoint struct {
	Version int                   `json:"version"`
	Inputs  map[string]savedInput `json:"inputs"`
	Resets  map[string]int        `json:"resets,omitempty"` // those of the plan that it has carried out
	Senders exchange.Senders      `json:"senders,omitempty"`
	Tables  map[string]event.Time `json:"tables,omitempty"` // how new its snapshots were
}

type savedInput struct {
	Seek     int             `json:"seek"` // the last of the plan's that it has carried out
	Position source.Position `json:"position"`
}

// loadMeta reads a versioned value of the store, if there is one.
func loadMeta[T any](store *state.Store, name string, into *T) error {
	data := store.Meta(name)
	if data == nil {
		return store.Err()
	}
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > formatVersion {
		return fmt.Errorf("the state in Kafka is in format %d, and this version of Garnish reads up to %d; upgrade it", header.Version, formatVersion)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("the state in Kafka is damaged: %w", err)
	}
	return nil
}

// loadCheckpoint reads a task's checkpoint, and carries out the resets ordered since.
func (p *plan) loadCheckpoint(store *state.Store) (checkpoint, error) {
	saved := checkpoint{Version: formatVersion, Inputs: map[string]savedInput{}, Resets: map[string]int{}, Tables: map[string]event.Time{}}
	if err := loadMeta(store, checkpointName, &saved); err != nil {
		return saved, err
	}
	saved.Version = formatVersion
	for id, resets := range p.Resets {
		if resets > saved.Resets[id] {
			saved.Resets[id] = resets
			if store.Drop(id) != nil {
				break
			}
		}
	}
	return saved, store.Err()
}

// restore reads the checkpoint, and carries out the orders given since.
func (s *session) restore(inputs []*input) (err error) {
	s.saved, err = s.plan.loadCheckpoint(s.store)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		saved := s.saved.Inputs[in.key]
		if !in.Relayed {
			saved = in.seek.applyTo(saved, s.id.number)
		}
		if in.Topics.IsPattern() && in.has(s.id.number) && !in.metadata.Holds(saved.Position) {
			saved.Position = source.Position{} // this is a new topic with an old name
		}
		s.saved.Inputs[in.key], in.Position = saved, saved.Position
	}
	var problems config.Problems
	for _, space := range s.store.Spaces() {
		if !slices.Contains(s.id.stage.statefulIDs(), space) {
			problems = append(problems, s.orphans(space))
		}
	}
	if problems != nil {
		return problems
	}
	return s.saveCheckpoint()
}

func (s *session) saveCheckpoint() error {
	data, err := json.Marshal(s.saved)
	s.store.SetMeta(checkpointName, data)
	return err
}
