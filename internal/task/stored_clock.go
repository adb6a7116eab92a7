package task

import (
	"encoding/json"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// clockName is where a StoredClock is among the store's metadata.
const clockName = "clock"

// StoredClock is how far a task has come in event time. It is stored under the
// version of the state as a whole, and its maps go by the names of partitions.
type StoredClock struct {
	Watermark  event.Time            `json:"watermark"`
	Partitions map[string]event.Time `json:"partitions"` // their watermarks
	// Freed is the time up to which steps have let state go.
	Freed event.Time `json:"freed"`
	// Inherited is as in operator.Context, or nil.
	Inherited *event.Time `json:"inherited,omitempty"`
	// FreedBy has Freed for each step that has let any state go.
	FreedBy map[string]event.Time `json:"freed_by,omitempty"`
	// Newest has the event times that the horizon goes by.
	Newest map[string]event.Time `json:"newest,omitempty"`
	// Ahead has the event times that the wall clock has yet to reach.
	Ahead map[string][]event.Time `json:"ahead,omitempty"`
}

// LoadClock returns the clock of the task that last used a store. If there was
// none, its times are NoTime.
func LoadClock(store *state.Store) (StoredClock, error) {
	stored := StoredClock{Watermark: event.NoTime, Freed: event.MaxTime, FreedBy: map[string]event.Time{}}
	if data := store.Meta(clockName); data != nil {
		if err := json.Unmarshal(data, &stored); err != nil {
			return stored, fmt.Errorf("the stored watermark is damaged: %w", err)
		}
	}
	if stored.Freed == event.MaxTime { // in the state's format 1, the watermark let state go
		stored.Freed = stored.Watermark
		stored.Inherited = new(stored.Watermark)
	}
	return stored, store.Err()
}

// Save sets the clock that the next task to open a store starts with.
func (s StoredClock) Save(store *state.Store) {
	data, _ := json.Marshal(s) // numbers and strings always encode
	store.SetMeta(clockName, data)
}

func (c *clock) noteFreed(step string, freed event.Time) {
	was, known := c.freedBy[step]
	if freed == event.NoTime || known && freed <= was {
		return
	}
	c.freedBy[step] = freed
	c.freed = max(c.freed, freed)
	c.moved = true
}

func (c *clock) save(store *state.Store) {
	stored := StoredClock{
		Watermark:  c.watermark,
		Partitions: map[string]event.Time{},
		Freed:      c.freed,
		FreedBy:    c.freedBy,
		Newest:     map[string]event.Time{},
		Ahead:      map[string][]event.Time{},
	}
	if c.inherited != event.NoTime {
		stored.Inherited = &c.inherited
	}
	for _, p := range c.partitions {
		stored.Partitions[p.name] = p.watermark
		if !p.relayed {
			stored.Newest[p.name] = p.settled
		}
		if len(p.ahead) > 0 {
			stored.Ahead[p.name] = p.ahead
		}
	}
	stored.Save(store)
	c.moved = false
}

func (c *clock) restore(store *state.Store) error {
	stored, err := LoadClock(store)
	if err != nil {
		return err
	}
	c.watermark = stored.Watermark
	c.silentFrom = stored.Watermark
	c.freed = stored.Freed
	c.freedBy = stored.FreedBy
	if stored.Inherited != nil {
		c.inherited = *stored.Inherited
	}
	c.horizon = stored.Freed
	for i := range c.partitions {
		p := &c.partitions[i]
		if watermark, ok := stored.Partitions[p.name]; ok {
			p.watermark = watermark
		}
		if newest, ok := stored.Newest[p.name]; ok {
			p.newest = newest
			p.settled = newest
		}
		p.ahead = stored.Ahead[p.name]
	}
	c.raiseHorizon()
	return nil
}
