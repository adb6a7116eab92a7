package spool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"example.com/garnish/internal/state"
)

// A store's spools are one JSON value of the runner's own. Each batch is another: JSON
// Lines in an S2 block, named by its sender and its number.
const (
	spoolsName    = "spools"
	spoolsVersion = 1
)

// savedSpools keeps the entries of outputs that an edit has removed, in case they return.
type savedSpools struct {
	Version int                   `json:"version"`
	Outputs map[string]savedSpool `json:"outputs"`
}

// savedSpool's batches from First up to Sealed are the shipment that has
// Sequence, and those from there up to Next have been gathering Since.
type savedSpool struct {
	Sender   string    `json:"sender"`
	Sequence int64     `json:"sequence"`
	First    int64     `json:"first"`
	Sealed   int64     `json:"sealed"`
	Next     int64     `json:"next"`
	Since    time.Time `json:"since"`
}

func (s savedSpool) batchName(number int64) string {
	return fmt.Sprintf("spool/%s/%016x", s.Sender, number)
}

func (s savedSpool) deleteBatches(store *state.Store, end int64) {
	for number := s.First; store != nil && number < end; number++ {
		store.SetMeta(s.batchName(number), nil)
		store.Begin() // or the undo log would keep a copy of them all
	}
}

// load takes a nil store for an empty one.
func load(store *state.Store) (savedSpools, error) {
	saved := savedSpools{Version: spoolsVersion, Outputs: map[string]savedSpool{}}
	if store == nil {
		return saved, nil
	}
	data := store.Meta(spoolsName)
	if data == nil {
		return saved, store.Err()
	}
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > spoolsVersion:
		return saved, fmt.Errorf("the events that wait for outputs are in format %d, and this version of Garnish reads up to %d; upgrade it", saved.Version, spoolsVersion)
	case err != nil:
		return saved, fmt.Errorf("the state of the outputs is damaged: %w", err)
	}
	return saved, nil
}

func update(store *state.Store, change func(map[string]savedSpool)) error {
	saved, err := load(store)
	if err != nil {
		return err
	}
	change(saved.Outputs)
	data, err := json.Marshal(saved)
	if err == nil {
		store.SetMeta(spoolsName, data)
	}
	return err
}

// restore copies stored batches to a parcel, which is read while the store is in use.
func (s *Spool) restore(p *parcel, first, end int64) error {
	var lines []byte
	for number := first; number < end; number++ {
		packed := s.cfg.Store.Meta(s.saved.batchName(number))
		var err error
		lines, err = s2.Decode(lines[:cap(lines)], packed)
		if err != nil {
			return fmt.Errorf("the events that wait for it are damaged: %w", cmp.Or(s.cfg.Store.Err(), err))
		}
		p.count(lines)
		if err := p.add(packed); err != nil {
			return err
		}
	}
	return nil
}

// CheckDelivered returns an error if a store has events for an output, but for those named.
func CheckDelivered(store *state.Store, except ...string) error {
	saved, err := load(store)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(saved.Outputs)) {
		spool := saved.Outputs[name]
		if spool.First < spool.Next && !slices.Contains(except, name) {
			return fmt.Errorf("the last run ended with events that it had yet to deliver to output %s; run the pipeline once more with that output, and stop it cleanly", name)
		}
	}
	return nil
}

// Forget drops the events that wait for an output, which goes on under another sender from the next commit.
func Forget(store *state.Store, name string) error {
	saved, err := load(store)
	spool, known := saved.Outputs[name]
	if err != nil || !known {
		return err
	}
	spool.deleteBatches(store, spool.Next)
	return update(store, func(all map[string]savedSpool) { delete(all, name) })
}
