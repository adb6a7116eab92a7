package load

import (
	"time"

	"example.com/garnish/internal/data/event"
)

// dated is a loader whose versions may be dated ahead of the clock.
type dated interface {
	// tick puts in force the versions that the clock has reached.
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

// restUntilDue shortens a rest so that it ends when a version falls due.
func (f *Feed) restUntilDue(rest time.Duration) time.Duration {
	if table, ok := f.loader.(dated); ok {
		return min(rest, time.Until(table.due().Std()))
	}
	return rest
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
