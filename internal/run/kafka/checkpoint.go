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
	"example.com/garnish/internal/task"
)

const (
	checkpointName = "kafka"
	// In format 2 a sender may have been taken beyond the position. In format 3 a part of a
	// bundle may have been, and a task may have several partitions of a topic. Each reads the earlier as they are.
	formatVersion = 3
)

// checkpoint is a task's position record. It keeps the entries of inputs that an
// edit has removed, in case they return.
type checkpoint struct {
	Version int                   `json:"version"`
	Inputs  map[string]savedInput `json:"inputs"`
	Resets  map[string]int        `json:"resets,omitempty"` // those of the plan that it has carried out
	Senders exchange.Senders      `json:"senders,omitempty"`
	Tables  map[string]event.Time `json:"tables,omitempty"`  // how new its snapshots were
	Parking []string              `json:"parking,omitempty"` // the IDs of the steps that have parked events
}

type savedInput struct {
	Seek     int             `json:"seek"` // the last of the plan's that it has carried out
	Position source.Position `json:"position"`
	// Further has the positions in the task's other partitions of the topic, in their order.
	Further []source.Position `json:"further,omitempty"`
}

// all returns a copy of the positions in the task's partitions.
func (in savedInput) all() []source.Position {
	return append([]source.Position{in.Position}, in.Further...)
}

// positions is all for so many partitions. One that is new starts at its beginning.
func (in savedInput) positions(count int) []source.Position {
	positions := make([]source.Position, count)
	copy(positions, in.all())
	return positions
}

// at returns the input with other positions, of which there is at least one.
func (in savedInput) at(positions []source.Position) savedInput {
	return savedInput{Seek: in.Seek, Position: positions[0], Further: slices.Clone(positions[1:])}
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
	saved := checkpoint{Inputs: map[string]savedInput{}, Resets: map[string]int{}, Tables: map[string]event.Time{}}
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
		if !in.Relayed {
			s.saved.Inputs[in.key] = in.resume(s.saved.Inputs[in.key], s.plan.TaskLimit)
		}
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

// resume returns where a first-stage task goes on in an input.
func (in *input) resume(saved savedInput, limit taskLimit) savedInput {
	saved = in.seek.applyTo(saved, in.id.number, limit)
	isStale := func(position source.Position) bool { return !in.metadata.Holds(position) }
	if in.Topics.IsPattern() && in.has(in.id.number) && slices.ContainsFunc(saved.all(), isStale) {
		return savedInput{Seek: saved.Seek} // this is a new topic with an old name
	}
	return saved
}

func (s *session) noteParking() {
	links := s.id.stage.Links
	s.saved.Parking = s.saved.Parking[:0]
	for name, buffer := range s.driver.Task().Buffers() {
		at := slices.IndexFunc(links, func(link task.Link) bool { return link.Name == name })
		if at >= 0 && buffer.Parked() > 0 {
			s.saved.Parking = append(s.saved.Parking, links[at].ID)
		}
	}
}

func (s *session) saveCheckpoint() error {
	return saveMeta(s.store, checkpointName, s.saved)
}
