package window_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/garnishtest"
)

// consumer upserts results by their key and start, and checks that their revisions add up.
type consumer struct {
	testing.TB
	rows      map[string]string
	revisions map[string]int // of the last final result
}

func newConsumer(t testing.TB) *consumer {
	return &consumer{TB: t, rows: map[string]string{}, revisions: map[string]int{}}
}

var marks = regexp.MustCompile(`,"_final":true|,"_revision":\d+|,"_deleted":true`)

func (c *consumer) take(lines []string) {
	c.Helper()
	for _, line := range lines {
		var marked struct {
			Revision int   `json:"_revision"`
			Deleted  bool  `json:"_deleted"`
			Final    *bool `json:"_final"`
		}
		if err := json.Unmarshal([]byte(line), &marked); err != nil {
			c.Fatal(err)
		}
		id, _, _ := strings.Cut(line, `"window_end"`)
		_, stands := c.rows[id]
		last, hadFinal := c.revisions[id]
		c.rows[id] = marks.ReplaceAllString(line, "")
		switch {
		case marked.Deleted && !stands:
			c.Fatalf("%s deletes nothing", line)
		case marked.Deleted:
			delete(c.rows, id)
		case marked.Final != nil && !*marked.Final:
		case hadFinal && stands && marked.Revision != last+1 && marked.Final == nil:
			c.Fatalf("%s follows revision %d", line, last)
		case !hadFinal && marked.Revision > 0:
			c.Fatalf("%s revises nothing", line)
		default:
			c.revisions[id] = marked.Revision
		}
	}
}

func (c *consumer) table() []string { return slices.Collect(maps.Values(c.rows)) }

func lastRevisions(t testing.TB, lines []string) []string {
	t.Helper()
	c := newConsumer(t)
	c.take(lines)
	return c.table()
}

// batchAnswer is what a model makes of the readings in order of time.
func batchAnswer(m model, readings []reading) []string {
	m.early, m.perKey, m.lateness = false, false, never
	if m.count == 0 {
		readings = slices.SortedStableFunc(slices.Values(readings), func(a, b reading) int { return a.at - b.at })
	}
	for _, r := range readings {
		m.add(r)
	}
	m.end()
	return m.take()
}

// historyFor gives each reading of a count window a time of its own, or two could have one start.
func historyFor(m *model, random *rand.Rand, count int) []reading {
	seen := map[reading]bool{}
	return slices.DeleteFunc(history(random, count), func(r reading) bool {
		r.value = 0
		repeat := seen[r]
		seen[r] = true
		return repeat && m.count > 0
	})
}

func revisingModel(random *rand.Rand, kind string) *model {
	m := randomModel(random, kind)
	m.allowLate = 0
	return m
}

// withWrongClock dates one reading an hour ahead.
func withWrongClock(random *rand.Rand, readings []reading) []reading {
	if random.IntN(3) == 0 {
		readings[random.IntN(len(readings))].at += 3600
	}
	return readings
}

func asJSON(readings []reading) (events []string) {
	for _, r := range readings {
		events = append(events, r.json(""))
	}
	return events
}

// sendRoughly sends readings with pauses and crashes in between, and ends the input.
func sendRoughly(p *garnishtest.Tester, random *rand.Rand, readings []reading) {
	for len(readings) > 0 {
		size := min(len(readings), 1+random.IntN(8))
		p.Send("in", asJSON(readings[:size])...)
		readings = readings[size:]
		switch random.IntN(12) {
		case 0:
			p.Crash()
		case 1:
			p.Advance(time.Minute)
		case 2, 3:
			p.Advance(time.Second)
		}
	}
	p.End()
}

// someLimit is the default, or one that the readings come close to, so that state goes meanwhile.
func someLimit(random *rand.Rand, readings []reading) (string, []reading) {
	if random.IntN(2) == 0 {
		return "", withWrongClock(random, readings)
	}
	return ", late_limit: 41s", readings
}

var kinds = []string{"tumble", "slide", "session", "count"}

func forEachHistory(t *testing.T, name string, test func(t *testing.T, random *rand.Rand)) {
	for seed := range uint64(*histories / 2) {
		t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, uint64(len(name))))) })
	}
}

func TestDisorderChangesNoFinalAnswer(t *testing.T) {
	for _, kind := range kinds {
		forEachHistory(t, kind, func(t *testing.T, random *rand.Rand) {
			m := revisingModel(random, kind)
			limit, readings := someLimit(random, historyFor(m, random, 200))
			t.Log(m.settings(), limit)
			p := garnishtest.Parse(t, "inputs: {in: {time: ts"+limit+"}}\nsteps: [window: {"+m.settings()+"}]", garnishtest.Options{Tasks: 1 + random.IntN(3)})
			sendRoughly(p, random, readings)
			sameLines(t, lastRevisions(t, p.Output("")), batchAnswer(*m, readings))
		})
	}
}

func TestInlineWindowsAreRevised(t *testing.T) {
	for _, kind := range kinds[:3] {
		forEachHistory(t, kind, func(t *testing.T, random *rand.Rand) {
			m := revisingModel(random, kind)
			m.small, m.perKey, m.early = true, false, false
			window := "window: {" + m.settings() + "}"
			limit, readings := someLimit(random, history(random, 200))
			t.Log(window, limit)
			want := batchAnswer(*m, readings)
			p := start(t, "time: ts"+limit, window, "")
			sendRoughly(p, random, readings)
			sameLines(t, lastRevisions(t, p.Output("")), want)
			sameLines(t, lastRevisions(t, runOnFiles(t, ", lateness: 2s"+limit, window, slices.Collect(slices.Chunk(readings, 50))...)), want)
		})
	}
}

// runOnFiles makes a finite run of each part. If there are several, they share their state.
func runOnFiles(t *testing.T, input, steps string, parts ...[]reading) (results []string) {
	t.Helper()
	f := newFolder(t)
	var options garnish.Options
	if len(parts) > 1 {
		options.StateDir = f.path("state")
	}
	for i, part := range parts {
		f.write(fmt.Sprintf("in-%d.jsonl", i), strings.Join(asJSON(part), "\n")+"\n")
		out, _ := f.mustRun("inputs: {in: {file: 'in-*.jsonl', time: ts"+input+"}}\nsteps: ["+steps+"]", options)
		results = append(results, linesOf(out)...)
	}
	return results
}

func TestAFileADayGivesTheAnswersOfOneLongFile(t *testing.T) {
	for _, kind := range kinds {
		forEachHistory(t, kind, func(t *testing.T, random *rand.Rand) {
			m := revisingModel(random, kind)
			readings := historyFor(m, random, 120)
			input := []string{"", ", lateness: 2s", ", late_limit: 41s", ", lateness: 2s, late_limit: 41s"}[random.IntN(4)]
			t.Log(m.settings(), input)
			got := runOnFiles(t, input, "window: {"+m.settings()+"}", slices.Collect(slices.Chunk(readings, 40))...)
			sameLines(t, lastRevisions(t, got), batchAnswer(*m, readings))
		})
	}
}

// regroup puts two keys' results together. Its filter has them come and go as they are revised.
const regroup = `set: {v: sum, g: k == "c"}, filter: n != 2`

func TestALaterWindowCountsOnlyLastRevisions(t *testing.T) {
	for _, first := range kinds[:3] {
		for _, second := range kinds[:3] {
			forEachHistory(t, first+"-"+second, func(t *testing.T, random *rand.Rand) {
				earlier, later := revisingModel(random, first), revisingModel(random, second)
				earlier.perKey = false
				later.size, later.every, later.gap = 3*later.size, 3*later.every, 2*later.gap
				steps := fmt.Sprintf("window: {%s}, %s, window: {%s}", earlier.settings(), regroup, strings.Replace(later.settings(), "key: k", "key: g", 1))
				limit, readings := someLimit(random, history(random, 150))
				t.Log(steps, limit)
				want := lastRevisions(t, runOnFiles(t, "", steps, readings))

				p := garnishtest.Parse(t, "inputs: {in: {time: ts"+limit+"}}\nsteps: ["+steps+"]", garnishtest.Options{Tasks: 1 + random.IntN(3)})
				sendRoughly(p, random, readings)
				sameLines(t, lastRevisions(t, p.Output("")), want)
				sameLines(t, lastRevisions(t, runOnFiles(t, limit, steps, slices.Collect(slices.Chunk(readings, 75))...)), want)
			})
		}
	}
}
