package driver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/run/spool"
	"example.com/garnish/internal/state"
)

const (
	sinksName    = "sinks"
	sinksVersion = 1
)

// savedSinks is what a task's store holds of its sinks. It keeps the entries of
// outputs that an edit has removed, in case they return.
type savedSinks struct {
	Version int                  `json:"version"`
	Outputs map[string]savedSink `json:"outputs"`
}

type savedSink struct {
	ID    string `json:"id"`
	Epoch int64  `json:"epoch"`
	Token []byte `json:"token,omitempty"`
}

// loadSinks takes a nil store for an empty one.
func loadSinks(store *state.Store) (savedSinks, error) {
	saved := savedSinks{Version: sinksVersion, Outputs: map[string]savedSink{}}
	if store == nil {
		return saved, nil
	}
	data := store.Meta(sinksName)
	if data == nil {
		return saved, store.Err()
	}
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > sinksVersion:
		return saved, fmt.Errorf("the state of the outputs is in format %d, and this version of Garnish reads up to %d; upgrade it", saved.Version, sinksVersion)
	case err != nil:
		return saved, fmt.Errorf("the state of the outputs is damaged: %w", err)
	}
	return saved, nil
}

func (s savedSinks) saveTo(store *state.Store) {
	if store != nil {
		data, _ := json.Marshal(s) // plain data always encodes
		store.SetMeta(sinksName, data)
	}
}

func (s savedSinks) checkDelivered(except ...string) error {
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		if len(s.Outputs[name].Token) > 0 && !slices.Contains(except, name) {
			return fmt.Errorf("the last run ended while it was committing to output %s, which may lack some events; run the pipeline once more with that output as it was, and stop it cleanly", name)
		}
	}
	return nil
}

// CheckDelivered returns an error if a store has a token that a sink may not have committed,
// or events for a destination. Going on without that store, as from a savepoint, could lose events.
func CheckDelivered(store *state.Store) error {
	saved, err := loadSinks(store)
	if err != nil {
		return err
	}
	return cmp.Or(saved.checkDelivered(), spool.CheckDelivered(store))
}

// ForgetSink has an output start afresh, under another ID, from the next commit.
func ForgetSink(store *state.Store, name string) error {
	saved, err := loadSinks(store)
	if _, known := saved.Outputs[name]; known && err == nil {
		delete(saved.Outputs, name)
		saved.saveTo(store)
	}
	return cmp.Or(err, spool.Forget(store, name))
}
