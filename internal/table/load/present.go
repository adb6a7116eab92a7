package load

import (
	"time"

	"example.com/garnish/internal/data/event"
)

// dated is a loader that the clock can change, as by versions that are dated ahead of it.
type dated interface {
	// tick makes the changes that the clock has reached.
	tick() error
	// due returns when there will next be one, or MaxTime.
	due() event.Time
}

func (s *stored) due() event.Time { return s.table.Due() }

func (s *stored) tick() error {
	ticked, err := s.table.Tick()
	if !ticked {
		return err
	}
	return s.compilation.update()
}

func (f *Feed) tick() error {
	if table, ok := f.loader.(dated); ok {
		return table.tick()
	}
	return nil
}

func (f *Feed) due() event.Time {
	if table, ok := f.loader.(dated); ok {
		return table.due()
	}
	return event.MaxTime
}

// restUntilDue shortens a rest so that it ends when something falls due.
func (f *Feed) restUntilDue(rest time.Duration) time.Duration {
	return min(rest, time.Until(f.due().Std()))
}

// Tick is for tables that are not followed, and whose clock has moved. It puts
// in force the versions that have fallen due.
func (s Set) Tick() error {
	for _, f := range s.held() {
		if err := f.tick(); err != nil {
			return err
		}
	}
	return nil
}
