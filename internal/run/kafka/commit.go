package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/state"
)

const (
	checkpointName = "kafka"
	formatVersion  = 1
	trimPeriod     = 30 * time.Second
)

// checkpoint is a task's position record. It keeps the entries of inputs that an
// edit has removed, in case they return.
type checkpoint struct {
	Version int                   `json:"version"`
	Inputs  map[string]savedInput `json:"inputs"`
	Resets  map[string]int        `json:"resets,omitempty"` // those of the plan that it has carried out
	Senders senders               `json:"senders,omitempty"`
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

// commitPeriodically counts the interval from one commit's start to the next, so
// that an event waits no longer for being behind a slow one.
func (s *session) commitPeriodically(ctx context.Context) error {
	ticker := time.NewTicker(s.CommitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		began := time.Now()
		if err := s.commit(false); err != nil {
			return err
		}
		if time.Since(began) > s.CommitInterval/2 {
			ticker.Reset(s.CommitInterval) // or slow brokers would leave no time for work
		}
	}
}

func (s *session) commit(last bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commitLocked(last)
}

func (s *session) commitLocked(last bool) error {
	if s.broken == nil {
		s.broken = s.transact(last)
	}
	if s.broken == nil && s.id.stage.index > 0 && (last || time.Since(s.trimmed) > trimPeriod) {
		s.trimmed = time.Now()
		s.trim(s.alive, s.id, s.task.Positions()[0].Offset)
	}
	return s.broken
}

// transact commits, unless nothing but the clock has moved.
func (s *session) transact(last bool) error {
	if err := s.store.Err(); err != nil {
		return err
	}
	busy := s.dirty || s.journal.Pending()
	if s.id.stage.marked {
		// A later stage's own timers go on firing while its input is idle.
		idle := s.task.Resting() && s.gate.Parked() == 0 && (s.id.stage.index == 0 || !s.id.stage.timed)
		if marks := slices.Concat(s.relay.startMarks(), s.relay.marks(idle, busy || last), s.relay.caughtUpMarks(idle)); len(marks) > 0 {
			if err := s.journal.Produce(s.alive, marks, nil); err != nil {
				return err
			}
		}
	}
	if !s.dirty && !s.journal.Pending() {
		return nil
	}
	defer s.Board.NoteCommit(time.Now())
	s.task.Flush()
	offsets := s.notePositions()
	s.noteSnapshots(s.saved.Tables)
	if err := s.saveCheckpoint(); err != nil {
		return err
	}
	if err := s.journal.Commit(s.alive, offsets); err != nil {
		return err
	}
	s.dirty = false
	s.tally.add(s)
	return nil
}

func (s *session) notePositions() (offsets []journal.Offset) {
	note := s.noteWatermark()
	for i, position := range s.task.Positions() {
		in := s.reader.inputs[i]
		s.saved.Inputs[in.key] = savedInput{Seek: s.saved.Inputs[in.key].Seek, Position: position}
		twin := slices.IndexFunc(offsets, func(o journal.Offset) bool { return o.Topic == in.Source.Topic })
		if twin >= 0 {
			offsets[twin].Next = min(offsets[twin].Next, position.Offset)
		} else if position != (source.Position{}) && s.exists(in) {
			offsets = append(offsets, journal.Offset{Topic: in.Source.Topic, Partition: s.id.number, Next: position.Offset, Note: note})
		}
	}
	return offsets
}
