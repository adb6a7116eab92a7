package chronicle

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/base/report"
)

var noon = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)

func all(string) bool { return true }

func sample(events float64, notables ...report.Notable) *Figures {
	return &Figures{Seconds: 1, Sums: map[string]float64{"events": events}, Peaks: map[string]float64{"lag": events}, Notables: notables}
}

func missed(key string, count int64, at time.Time) report.Notable {
	return report.Notable{Kind: report.Missed, Step: "join", Key: key, Count: count, Last: at}
}

func TestRangesAddUpAndSpaceIsBounded(t *testing.T) {
	var c Chronicle
	now := noon
	for i := range 2 * 24 * 60 {
		now = now.Add(time.Minute)
		c.Add(sample(2, missed(fmt.Sprint(i), 1, now)), now)
		c.Note(now, Reload, fmt.Sprint("table ", i), "reloaded")
		if i == 30*60 {
			c.Note(now, "outage", "Kafka", "down")
		}
	}
	for length, points := range map[time.Duration]int{15 * time.Minute: 16, time.Hour: 61, Day: 24*12 + 1, 3 * Day: 24*12 + 1} {
		r := c.Last(length, now, all)
		minutes := min(length, Day).Minutes() + 1
		if len(r.Points) != points || r.Total.Sums["events"] != 2*minutes || r.Total.Peaks["lag"] != 2 || len(r.Total.Notables) != shownRoom.each {
			t.Errorf("the last %v has %d points and %+v", length, len(r.Points), r.Total)
		}
	}
	for i, r := range resolutions {
		if len(c.buckets[i]) > int(r.span/r.step)+1 {
			t.Errorf("there are %d buckets of %v", len(c.buckets[i]), r.step)
		}
	}
	if len(c.timeline) != maxEntries || c.timeline[0].Kind != "outage" {
		t.Errorf("the timeline has %d entries, from %+v", len(c.timeline), c.timeline[0])
	}
}

func TestAFloodHidesNoLaterTrickle(t *testing.T) {
	var c Chronicle
	var flood []report.Notable
	for i := range 1000 {
		flood = append(flood, missed(fmt.Sprint(i), int64(100+i), noon))
	}
	c.Add(sample(1, flood...), noon)
	for _, after := range []time.Duration{time.Second, 10 * time.Minute} {
		c.Add(sample(1, missed("new", 1, noon.Add(after))), noon.Add(after))
	}
	now := noon.Add(10 * time.Minute)
	day := c.Last(Day, now, all).Total.Notables
	if day[0].Key != "999" || !slices.ContainsFunc(day, func(n report.Notable) bool { return n.Key == "new" && n.Count == 2 }) {
		t.Errorf("the day has %+v", day)
	}
	if minute := c.Last(time.Minute, now, all).Total.Notables; len(minute) != 1 {
		t.Errorf("the minute has %+v", minute)
	}
}

func TestFile(t *testing.T) {
	dir := t.TempDir()
	var first, second Chronicle
	first.Add(sample(3), noon)
	second.Add(sample(4), noon.Add(time.Second))
	second.Note(noon.Add(time.Second), Start, "", "started")
	if err := errors.Join(first.Save(dir, noon), second.Load(dir)); err != nil {
		t.Fatal(err)
	}
	r := second.Last(time.Minute, noon.Add(time.Second), all)
	if len(r.Points) != 1 || r.Total.Sums["events"] != 7 || len(r.Timeline) != 2 || r.Timeline[1].Kind != Crash {
		t.Errorf("after a kill it has %+v", r)
	}
	for text, damaged := range map[string]bool{"": true, "{}": true, `{"version":1,"buckets":[[{}]]}`: true, `{"version":2,"buckets":7}`: false} {
		if err := os.WriteFile(filepath.Join(dir, fileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := second.Load(dir); err == nil || errors.Is(err, ErrDamaged) != damaged {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
