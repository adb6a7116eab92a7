package main

import (
	"time"

	"example.com/garnish/step"
)

type settings struct {
	After  time.Duration `default:"10m"`
	Alerts string        `default:"alerts"`
}

type alert struct {
	Device   string    `json:"device"`
	LastSeen time.Time `json:"last_seen"`
}

// silence numbers each device's readings, and raises an alert when they stop.
var silence = step.Define("silence", func(s *step.Setup, with settings) error {
	alerts := s.Output(with.Alerts)
	count := step.NewValue[int](s, "count")
	latest := step.NewValue[time.Time](s, "latest")

	overdue := step.NewTimer(s, "overdue", func(c step.Context, since time.Time) error {
		c.Emit(alert{Device: c.Key(), LastSeen: since}).Route(alerts)
		return nil
	})

	s.OnEvent(func(c step.Context, e step.Event) error {
		n, _ := count.Get(c)
		count.Set(c, n+1)
		e.Set("reading", n+1)

		if before, _ := latest.Get(c); c.Time().After(before) {
			if c.Time().Before(before.Add(with.After)) {
				overdue.Delete(c, before.Add(with.After))
			}
			overdue.Set(c, c.Time().Add(with.After), c.Time())
			latest.Set(c, c.Time())
		}
		return nil
	})
	return nil
})
