package task

import (
	"encoding/json"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// StoredWatermarks returns the watermark of the task that last used a store, or
// NoTime, and those of its partitions by name.
func StoredWatermarks(store *state.Store) (event.Time, map[string]event.Time, error) {
	saved := savedClock{Watermark: event.NoTime}
	if data := store.Meta(clockName); data != nil {
		if err := json.Unmarshal(data, &saved); err != nil {
			return event.NoTime, nil, fmt.Errorf("the stored watermark is damaged: %w", err)
		}
	}
	return saved.Watermark, saved.Partitions, store.Err()
}

// StoreWatermarks sets the watermarks that the next task to open a store starts with.
func StoreWatermarks(store *state.Store, watermark event.Time, partitions map[string]event.Time) {
	data, _ := json.Marshal(savedClock{Watermark: watermark, Partitions: partitions}) // numbers and strings always encode
	store.SetMeta(clockName, data)
}
