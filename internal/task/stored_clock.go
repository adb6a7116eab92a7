package task

import (
	"encoding/json"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// clockName is where a storedClock is among the store's metadata.
const clockName = "clock"

// storedClock is stored under the version of the state as a whole.
type storedClock struct {
	Watermark  event.Time            `json:"watermark"`
	Partitions map[string]event.Time `json:"partitions"`
}

// StoredWatermarks returns the watermark of the task that last used a store, or
// NoTime, and those of its partitions by name.
func StoredWatermarks(store *state.Store) (event.Time, map[string]event.Time, error) {
	stored := storedClock{Watermark: event.NoTime}
	if data := store.Meta(clockName); data != nil {
		if err := json.Unmarshal(data, &stored); err != nil {
			return event.NoTime, nil, fmt.Errorf("the stored watermark is damaged: %w", err)
		}
	}
	return stored.Watermark, stored.Partitions, store.Err()
}

// StoreWatermarks sets the watermarks that the next task to open a store starts with.
func StoreWatermarks(store *state.Store, watermark event.Time, partitions map[string]event.Time) {
	data, _ := json.Marshal(storedClock{Watermark: watermark, Partitions: partitions}) // numbers and strings always encode
	store.SetMeta(clockName, data)
}

func (c *clock) save(store *state.Store) {
	partitions := make(map[string]event.Time, len(c.partitions))
	for _, p := range c.partitions {
		partitions[p.name] = p.watermark
	}
	StoreWatermarks(store, c.watermark, partitions)
	c.moved = false
}

func (c *clock) restore(store *state.Store) error {
	watermark, partitions, err := StoredWatermarks(store)
	if err != nil {
		return err
	}
	c.watermark = watermark
	c.silentFrom = watermark
	for i := range c.partitions {
		p := &c.partitions[i]
		if stored, ok := partitions[p.name]; ok {
			p.watermark = stored
		}
	}
	return nil
}
