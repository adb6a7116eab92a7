package window

import (
	"math/rand/v2"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/pipeline"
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

func TestOffsetsAndMonthsTileTime(t *testing.T) {
	const month = pipeline.Month
	random := rand.New(rand.NewPCG(2, 1))
	for _, name := range append(awkwardZones, "UTC") {
		zone, err := eventtime.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range [][3]time.Duration{
			{time.Hour, time.Hour, 15 * time.Minute}, {day, day, 150 * time.Minute}, {day, day, -time.Hour}, {14 * day, 7 * day, 4 * day},
			{month, month, 0}, {month, month, 14 * day}, {3 * month, month, -6 * time.Hour}, {pipeline.Year, 5 * month, 3 * month},
		} {
			g := newGrid(c[0], c[1], c[2], zone)
			for range 100 {
				instant := time.Unix(random.Int64N(2e9)-3e8, 0).In(zone)
				if _, change := instant.ZoneBounds(); !change.IsZero() && random.IntN(2) == 0 {
					instant = change.Add(time.Duration(random.IntN(17)-8) * 15 * time.Minute)
				}
				at := event.TimeOf(instant)
				w, first := g.cell(at), g.firstAfter(at)
				if !w.contains(at) || g.cell(w.start) != w || g.cell(w.end-1) != w || g.cell(w.end).start != w.end {
					t.Fatalf("%s, %v: %v is in %v to %v", name, c, instant, w.start.Std(), w.end.Std())
				}
				if first.end <= at || g.window(g.cell(first.start-1).start).end > at {
					t.Fatalf("%s, %v: the first window after %v ends at %v", name, c, instant, first.end.Std())
				}
			}
		}
	}
}
