// Package spool keeps a task's events for a connector.Destination, from the commit
// that decides them until they have been delivered.
//
//	Write -> gathering -- Seal, commit, Dispatch --> shipped -- Collect, commit --> gone
//
// A shipment is stored before it is dispatched, so whoever runs the task next makes the
// same one, and a task that has been fenced can only repeat it. Its events leave the store
// in the commit that has its refusals, so each of those is reported once.
package spool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/state"
)

// maxGatheredBytes pauses the task of a destination that has not said how much it wants.
const maxGatheredBytes = 64 << 20

// Config is what a spool is made of.
type Config struct {
	Output      string
	Destination connector.Destination
	// Store is nil unless it is durable.
	Store *state.Store
	// Strict has a refused event fail its shipment, which the next run then makes again.
	Strict bool
	Log    *slog.Logger
}

// Spool is one output of one task. Its methods are called one at a time.
type Spool struct {
	cfg   Config
	saved savedSpool
	dirty bool // saved has changed since the last Save

	gathering *parcel
	shipped   *parcel   // nil if nothing is sealed
	delivery  *delivery // of shipped, nil until it is dispatched

	// These say when gathering is due.
	maxWait  time.Duration
	maxBytes int64
}

// Open takes up what the store has for the output. Nothing is delivered before Dispatch.
func Open(cfg Config) (*Spool, error) {
	all, err := load(cfg.Store)
	if err != nil {
		return nil, err
	}
	s := &Spool{cfg: cfg, saved: all.Outputs[cfg.Output], gathering: &parcel{}}
	if s.saved.Sender == "" {
		s.saved.Sender = rand.Text()
	}
	err = s.restore(s.gathering, s.saved.Sealed, s.saved.Next)
	if err == nil && s.saved.First < s.saved.Sealed {
		s.shipped = &parcel{}
		err = s.restore(s.shipped, s.saved.First, s.saved.Sealed)
	}
	if err != nil {
		return nil, errors.Join(s.blame(err), s.Close())
	}
	s.askGatherer()
	return s, nil
}

func (s *Spool) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("output %s: %w", s.cfg.Output, err)
}

func (s *Spool) askGatherer() {
	s.maxBytes = maxGatheredBytes
	if gatherer, ok := s.cfg.Destination.(connector.Gatherer); ok {
		s.maxWait, s.maxBytes = gatherer.Gather()
	}
}

// Write adds JSON Lines to what the next commit covers.
func (s *Spool) Write(events []byte) error {
	if s.gathering.empty() {
		s.saved.Since = time.Now()
	}
	if s.gathering.write(events) {
		return s.cutBatch()
	}
	return nil
}

// cutBatch ends the batch that is being written, and stores it.
func (s *Spool) cutBatch() error {
	packed, err := s.gathering.cut()
	if packed == nil || err != nil {
		return s.blame(err)
	}
	if s.cfg.Store != nil {
		s.cfg.Store.SetMeta(s.saved.batchName(s.saved.Next), packed)
		s.cfg.Store.Begin() // no event's failure may take it back
	}
	s.saved.Next++
	s.dirty = true
	return nil
}

// Empty reports that all that was written has been delivered and collected.
func (s *Spool) Empty() bool { return s.shipped == nil && s.gathering.empty() }

// Unsent reports that there are events, and that none of them has been dispatched.
func (s *Spool) Unsent() bool { return s.delivery == nil && !s.Empty() }

// Congested reports that the task must wait, since the destination is down or has its fill.
func (s *Spool) Congested() bool {
	return s.full() || s.delivery != nil && s.delivery.down()
}

func (s *Spool) full() bool { return !s.gathering.empty() && s.gathering.bytes >= s.maxBytes }

// Seal makes a shipment of what has gathered, if the last has been collected, and this one is
// due or is wanted now. It reports whether it did so. A commit must come before Dispatch.
func (s *Spool) Seal(now bool) (bool, error) {
	if s.shipped != nil || s.gathering.empty() {
		return false, nil
	}
	due := s.maxWait == 0 || s.full() || time.Since(s.saved.Since) >= s.maxWait
	if !due && !now {
		return false, nil
	}
	if err := s.cutBatch(); err != nil {
		return false, err
	}
	s.shipped = s.gathering
	s.gathering = &parcel{staged: s.shipped.staged}
	s.shipped.staged = nil
	s.saved.Sealed = s.saved.Next
	// By the clock, so that state that is put back from a copy does not pass for a repeat.
	s.saved.Sequence = max(s.saved.Sequence+1, time.Now().UnixMicro())
	s.dirty = true
	return true, nil
}

// Save puts all that has been done in the store, for its next commit.
func (s *Spool) Save() error {
	if s.cfg.Store == nil {
		return nil
	}
	if err := s.cutBatch(); err != nil || !s.dirty {
		return err
	}
	s.dirty = false
	return update(s.cfg.Store, func(all map[string]savedSpool) { all[s.cfg.Output] = s.saved })
}

// Dispatch starts to deliver the sealed shipment, if there is one that waits.
func (s *Spool) Dispatch() {
	if s.shipped == nil || s.delivery != nil {
		return
	}
	s.delivery = deliver(s.cfg, connector.Shipment{
		Sender:    s.saved.Sender,
		Sequence:  s.saved.Sequence,
		Resumable: s.cfg.Store != nil,
		Batches:   s.shipped,
	})
}

// Wait returns once no delivery is under way. Collect says how it went.
func (s *Spool) Wait(ctx context.Context) error {
	if s.delivery == nil {
		return nil
	}
	return s.blame(s.delivery.wait(ctx))
}

// Collect lets go of a shipment whose delivery has ended, once it has handed each batch of
// its refusals to report. It returns how many events there were, which is 0 if none has ended.
func (s *Spool) Collect(report func([]Refusal) error) (events int64, err error) {
	if s.delivery == nil || !s.delivery.ended() {
		return 0, nil
	}
	if s.delivery.err != nil {
		return 0, s.blame(s.delivery.err)
	}
	if err := s.delivery.refusals.each(report); err != nil {
		return 0, err
	}
	events = s.shipped.events
	s.saved.deleteBatches(s.cfg.Store, s.saved.Sealed)
	s.saved.First = s.saved.Sealed
	s.dirty = true
	s.askGatherer()
	return events, s.blame(s.closeShipment())
}

func (s *Spool) closeShipment() (err error) {
	if s.delivery != nil {
		err = s.delivery.close()
	}
	if s.shipped != nil {
		err = errors.Join(err, s.shipped.close())
	}
	s.delivery = nil
	s.shipped = nil
	return err
}

// Close interrupts a delivery that is under way. What is in the store stays there.
func (s *Spool) Close() error {
	return s.blame(errors.Join(s.closeShipment(), s.gathering.close()))
}
