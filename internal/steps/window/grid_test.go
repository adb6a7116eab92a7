package window

import (
	"math/rand/v2"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// These zones have changed their clocks at midnight, over it, by half an hour and by a whole day.
var awkwardZones = []string{"America/New_York", "America/Sao_Paulo", "America/Havana", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"}

func TestWindowsTileTimeAroundEveryChangeOfClocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range awkwardZones {
		zone, err := eventtime.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		days := newGrid(day, day, 0, zone)
		for change := time.Date(1960, 1, 1, 0, 0, 0, 0, zone); change.Year() < 2030; {
			_, change = change.Add(2 * day).ZoneBounds()
			if change.IsZero() {
				break
			}
			for _, every := range []time.Duration{time.Hour, 6 * time.Hour, day, 7 * day} {
				g, at := newGrid(every, every, 0, zone), event.TimeOf(change).Add(time.Duration(random.IntN(97)-48)*30*time.Minute)
				w, today := g.cell(at), days.cell(at)
				if at < w.start || at >= w.end || g.cell(w.start) != w || g.cell(w.end-1) != w || g.cell(w.end).start != w.end {
					t.Fatalf("%s, %v: %v is in %v to %v", name, every, at.Std(), w.start.Std(), w.end.Std())
				}
				if every < day && (w.start < today.start || w.end > today.end) {
					t.Fatalf("%s, %v: the window of %v is in two days", name, every, at.Std())
				}
				if start := today.start.Std().In(zone); start.Add(-1).Day() == start.Day() {
					t.Fatalf("%s: a day starts at %v", name, start)
				}
			}
		}
	}
}
