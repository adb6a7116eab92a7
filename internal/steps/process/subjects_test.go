package process_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/step"
)

var goSteps = []step.Definition{stamp, sorter, totals, informed}

// stamp shows each event's time, and whether a later step would find it late.
var stamp = step.Define("stamp", func(s *step.Setup, _ struct{}) error {
	s.OnEvent(func(c step.Context, e step.Event) error {
		e.Set("at", c.Time().Unix())
		if c.Time().Before(c.Watermark()) {
			e.Set("late", true)
		}
		return nil
	})
	return nil
})

func stamped(text string, at int) string { return fmt.Sprintf(`%s,"at":%d}`, text[:len(text)-1], at) }

func distance(a, b int) int { return max(a-b, b-a) }

// dedupeOf models a step with at most one of its three times. It forgets nothing.
func dedupeOf(within, session, ttl int) subject {
	reach := max(within, session, ttl)
	model := func(history []arrival) (out []string) {
		var noted []arrival
		for _, a := range history {
			repeat := a.key != 0 && slices.ContainsFunc(noted, func(b arrival) bool { return a.key == b.key && distance(a.at, b.at) < reach })
			if !repeat {
				out = append(out, stamped(a.json(), a.at))
			}
			if !repeat || within == 0 {
				noted = append(noted, a)
			}
		}
		return out
	}
	name, seconds := "ttl", ttl
	if within > 0 {
		name, seconds = "within", within
	} else if session > 0 {
		name, seconds = "session", session
	}
	return subject{name: "dedupe " + name, step: fmt.Sprintf("dedupe: {key: k, %s: %ds}", name, seconds), inputs: []string{"a"}, model: model}
}

// pairOf is SQL's join, for a step with the setting within, tumble or ttl.
func pairOf(kind, setting string, seconds int) subject {
	// expiry is the time at which an event leaves if it has no partner.
	expiry := func(a arrival, sorted []arrival) int {
		switch {
		case a.key == 0:
			return a.at
		case setting == "within":
			return a.at + seconds
		case setting == "tumble":
			return (a.at/seconds+1)*seconds - 1
		}
		end := a.at + seconds
		for _, b := range sorted {
			if b.key == a.key && b.at < end {
				end = max(end, b.at+seconds)
			}
		}
		return end
	}
	model := func(history []arrival) (out []string) {
		sorted := slices.SortedFunc(slices.Values(history), func(a, b arrival) int { return a.at - b.at })
		ends := map[int]int{}
		for _, a := range sorted {
			ends[a.id] = expiry(a, sorted)
		}
		for _, a := range sorted {
			alone := true
			for _, b := range sorted {
				near := ends[a.id] == ends[b.id] || setting == "within" && distance(a.at, b.at) <= seconds
				if a.key == 0 || a.key != b.key || a.input == b.input || !near {
					continue
				}
				alone = false
				if a.input == "a" {
					out = append(out, fmt.Sprintf(`{"a":%s,"b":%s,"at":%d}`, a.json(), b.json(), max(a.at, b.at)))
				}
			}
			if alone && a.input == "a" && kind != "inner" {
				out = append(out, fmt.Sprintf(`{"a":%s,"b":null,"at":%d}`, a.json(), ends[a.id]))
			} else if alone && kind == "full" {
				out = append(out, fmt.Sprintf(`{"a":null,"b":%s,"at":%d}`, a.json(), ends[a.id]))
			}
		}
		return out
	}
	s := subject{
		name:   fmt.Sprintf("pair %s %s", kind, setting),
		step:   fmt.Sprintf("pair: {left: {input: a, key: k}, right: {input: b, key: ref}, kind: %s, %s: %ds}", kind, setting, seconds),
		inputs: []string{"a", "b"}, model: model,
	}
	if setting == "ttl" { // an event that has left alone keeps its time when a late one prolongs its visit
		s.ignored = []string{"at"}
	}
	return s
}

const (
	recentFor, quietAfter = 10, 15
	faultyEvery           = 11
)

type sorted struct {
	ID     int64   `json:"id"`
	Total  int64   `json:"total"`
	Before []int64 `json:"before"`
	Recent int     `json:"recent"`
}

// sorter takes each key's events in order of time, with every kind of state and
// timers that set and delete timers. Some events fail once they have changed both.
var sorter = step.Define("sorter", func(s *step.Setup, _ struct{}) error {
	waiting := step.NewMap[int64, []int64](s, "waiting")
	total := step.NewReduced(s, "total", func(a, b int64) int64 { return a + b })
	before := step.NewList[int64](s, "before")
	recent := step.NewMap[int64, struct{}](s, "recent", step.TTL(recentFor*time.Second))
	deadline := step.NewValue[time.Time](s, "deadline")
	quiet := step.NewTimer(s, "quiet", func(c step.Context, last int64) error {
		c.Emit(map[string]int64{"quiet": last})
		total.Clear(c)
		before.Clear(c)
		deadline.Clear(c)
		return nil
	})
	due := step.NewTimer(s, "due", func(c step.Context, at int64) error {
		ids, _ := waiting.Get(c, at)
		slices.Sort(ids)
		for _, id := range ids {
			c.Emit(sorted{id, total.Add(c, id), slices.Collect(before.All(c)), recent.Len(c)})
			recent.Set(c, id, struct{}{})
			before.Append(c, id)
			before.DropFirst(c, before.Len(c)-2)
		}
		waiting.Delete(c, at)
		if old, found := deadline.Get(c); found {
			quiet.Delete(c, old)
		}
		next := c.Time().Add(quietAfter*time.Second + 1)
		deadline.Set(c, next)
		quiet.Set(c, next, ids[len(ids)-1])
		return nil
	})
	take := func(c step.Context, e step.Event) error {
		at := c.Time().Unix()
		ids, _ := waiting.Get(c, at)
		waiting.Set(c, at, append(ids, e.Int("id")))
		due.Set(c, c.Time().Add(1), at)
		e.Drop()
		if e.Int("id")%faultyEvery == 0 {
			c.Emit(e)
			panic("a faulty event")
		}
		return nil
	}
	s.OnEvent(take)
	s.OnInput("b", take, "ref")
	return nil
})

// sorting is right only where no event is late.
var sorting = subject{name: "process", step: "process: {key: k, use: sorter}", inputs: []string{"a", "b"}, model: func(history []arrival) (out []string) {
	for key := range keys {
		own := slices.DeleteFunc(slices.Clone(history), func(a arrival) bool { return a.key != key || key != 0 && a.id%faultyEvery == 0 })
		slices.SortFunc(own, func(a, b arrival) int { return cmp.Or(a.at-b.at, a.id-b.id) })
		start := 0 // of the events since the key was last quiet
		for i, a := range own {
			if key == 0 {
				out = append(out, stamped(a.json(), a.at))
				continue
			}
			result := sorted{ID: int64(a.id), Total: int64(a.id)}
			for j, earlier := range own[start:i] {
				result.Total += int64(earlier.id)
				if start+j >= i-2 {
					result.Before = append(result.Before, int64(earlier.id))
				}
				if earlier.at+recentFor > a.at {
					result.Recent++
				}
			}
			text, _ := json.Marshal(result)
			out = append(out, stamped(string(text), a.at))
			if i+1 == len(own) || own[i+1].at > a.at+quietAfter {
				out, start = append(out, fmt.Sprintf(`{"quiet":%d,"at":%d}`, a.id, a.at+quietAfter)), i+1
			}
		}
	}
	return out
}}

// sequencing finds an id that 3 divides, and then within 20 s an even one that leaves another remainder by 5.
var sequencing = subject{
	name: "sequence", inputs: []string{"a"},
	ignored: []string{"late"}, // as a match is that has waited for an earlier start to fail
	step:    `sequence: {key: k, within: 20s, match: [{name: a, when: id % 3 == 0}, {name: b, when: id % 2 == 0 and id % 5 != a.id % 5}]}`,
	model: func(history []arrival) (out []string) {
		rest := slices.SortedStableFunc(slices.Values(history), func(a, b arrival) int { return cmp.Or(a.key-b.key, a.at-b.at) })
		for len(rest) > 0 {
			a := rest[0]
			rest = rest[1:]
			end := slices.IndexFunc(rest, func(b arrival) bool { return b.key == a.key && b.at < a.at+20 && b.id%2 == 0 && b.id%5 != a.id%5 })
			if a.key != 0 && a.id%3 == 0 && end >= 0 {
				b := rest[end]
				out = append(out, fmt.Sprintf(`{"k":%d,"a":%s,"b":%s,"at":%d}`, a.key, a.json(), b.json(), b.at))
				rest = rest[end+1:]
			}
		}
		return out
	},
}
