package rules

import (
	"sync"

	"example.com/garnish/internal/data/event"
)

const (
	sampleSize      = 64
	maxSampledBytes = 64 << 10
	// The gap between sampled events grows by one for every gapGrowth that are taken, so
	// that a thin stream has a recent sample and a thick one a cheap one. The longest
	// is one short of a prime, so as not to fall in step with a pattern in the stream.
	gapGrowth = 16
	maxGap    = 250
)

// sample holds copies of a few recent events, as they reached the step.
type sample struct {
	mu     sync.Mutex
	events [sampleSize]sampled // a ring
	taken  int
}

type sampled struct {
	json, hidden []byte
	input        string
	time         event.Time
	place        event.Place
}

// offer takes some of the events. skip is how many to pass over first, and so is the result.
func (s *sample) offer(events []*event.Event, skip int) int {
	for skip < len(events) {
		skip += 1 + s.take(events[skip])
	}
	return skip - len(events)
}

// take never waits, since a trial may hold the sample. It returns the gap to leave.
func (s *sample) take(e *event.Event) (gap int) {
	if e.Size() > maxSampledBytes || !s.mu.TryLock() {
		return maxGap
	}
	defer s.mu.Unlock()
	slot := &s.events[s.taken%sampleSize]
	slot.json = e.AppendJSON(slot.json[:0])
	slot.hidden = append(slot.hidden[:0], e.Hidden...)
	slot.input, slot.time, slot.place = e.Input, e.Time, e.Place
	s.taken++
	return min(s.taken/gapGrowth, maxGap)
}

// each visits the sampled events, loaded into a batch. Each lasts until the next.
func (s *sample) each(batch *event.Batch, visit func(*event.Event)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, from := range s.events[:min(s.taken, sampleSize)] {
		batch.Reset()
		e := batch.Add()
		_ = e.Load(from.json) // it was an event's own text
		e.Input, e.Time, e.Place = from.input, from.time, from.place
		if len(from.hidden) > 0 {
			e.Hidden = from.hidden
		}
		visit(e)
	}
}

func (s *sample) isEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken == 0
}
