package task_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

var seeds = flag.Int("seeds", 50, "how many histories TestSimulation runs; -run TestSimulation/^N$ replays one")

// TestSimulation runs a waiting join and a naive model through the same random
// history. After every job they must have put out the same events in the same
// order, so an event that leaves late fails it as one that leaves wrongly does.
func TestSimulation(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed)
			for range 120 {
				s.step()
			}
			s.finish()
		})
	}
}

var joinShapes = []string{
	"key: k",
	"key: k, or: [{key: alt}]",
	"key: k, each: items",
	"key: k, column: group, many: true",
	"key: k, match: prefix",
	"key: k, column: [low, high], match: range",
	"key: ip, column: net, match: cidr",
	"key: k, as_of: true",
	"key: k, as_of: before, max_age: 3s, or: [{key: alt}]",
	"key: k, as_of: true, each: items",
}

type simulation struct {
	*rig
	rng     *rand.Rand
	model   model
	commits []model // by number
	synced  int
	events  int
	keys    int
}

func newSimulation(t *testing.T, seed int) *simulation {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	shape := joinShapes[seed%len(joinShapes)]
	m := model{watermark: event.NoTime, lateness: time.Duration(rng.IntN(2)) * time.Second, keyField: strings.TrimSuffix(strings.Fields(shape)[1], ",")}
	plain := setup{finite: true, steps: "join: {table: t, " + shape + "}"}
	if strings.Contains(shape, "as_of") {
		m.delay = time.Duration(rng.IntN(3)) * time.Second
		plain.table = "time: ts"
	}
	live := setup{input: fmt.Sprint("lateness: ", m.lateness), table: plain.table}
	if m.delay > 0 {
		live.table += fmt.Sprint(", delay: ", m.delay)
	}
	if m.delay == 0 || rng.IntN(4) > 0 {
		m.wait, m.eventClock, m.keepOrder = time.Duration(1+rng.IntN(12))*time.Second, rng.IntN(3) == 0, rng.IntN(3) == 0
		shape += fmt.Sprint(", wait: {for: ", m.wait)
		if m.eventClock {
			shape += ", clock: event"
		}
		if m.keepOrder {
			shape += ", keep_order: o"
		}
		if rng.IntN(3) == 0 {
			m.maxPerKey = 1 + rng.IntN(4)
			shape += fmt.Sprint(", max_per_key: ", m.maxPerKey)
		}
		shape += "}"
	}
	live.steps = "join: {table: t, " + shape + "}"
	t.Logf("%+v", live)
	s := &simulation{rig: newRig(t, live), rng: rng, keys: 4 + rng.IntN(30)}
	m.plain = newRig(t, plain)
	m.plain.table.Close()
	m.plain.table = s.table
	s.model, s.commits = m, []model{m}
	return s
}

func (s *simulation) step() {
	switch roll := s.rng.IntN(100); {
	case roll < 40:
		records := make([]string, s.rng.IntN(1<<s.rng.IntN(6)))
		for i := range records {
			records[i] = s.newEvent()
		}
		s.run(records)
	case roll < 60:
		for range 1 + s.rng.IntN(3) {
			s.put(s.newRow())
		}
	case roll < 72:
		s.pass(time.Duration(s.rng.IntN(4)) * 500 * time.Millisecond)
	case roll < 80: // time passes with no word from the table
		s.now = s.now.Add(time.Duration(s.rng.IntN(4)) * 500 * time.Millisecond)
	case roll < 95:
		s.save(s.rng.IntN(2) == 0)
	default:
		s.crash(s.rng)
		number, _ := strconv.Atoi(string(s.store.Meta("commit")))
		if number < s.synced {
			s.Fatalf("commit %d was synced, and the store is back at %d", s.synced, number)
		}
		s.commits, s.model = s.commits[:number+1], s.commits[number].restarted()
	}
}

func (s *simulation) save(sync bool) {
	s.store.SetMeta("commit", []byte(strconv.Itoa(len(s.commits))))
	s.commit(sync)
	if sync {
		s.synced = len(s.commits)
	}
	s.commits = append(s.commits, s.model.restarted())
}

// run takes a job through both. The task may commit at any point of it, and crash.
func (s *simulation) run(records []string) {
	s.model.now, s.model.current = s.now, s.current
	want := s.model.run(records, s.final)
	var got []string
	committed, first := false, s.line
	s.prepare(records...)
	for pauses, more := 0, true; more; pauses++ {
		if pauses > 1e5 {
			s.Fatal("the job does not end")
		}
		s.task.PauseAfter(3 + s.rng.IntN(1<<s.rng.IntN(12)))
		lines, again, err := s.advance()
		s.check(err)
		got, more = append(got, lines...), again
		if !more || s.rng.IntN(3) > 0 {
			continue
		}
		s.commit(true)
		// A restart forgets when watermarks passed, which the model cannot do in mid-job.
		committed = true
		if !s.model.eventClock && s.rng.IntN(8) == 0 {
			s.line = max(first, s.task.Positions()[0].Line)
			records, first = records[s.line-first:], s.line
			s.crash(s.rng)
			s.prepare(records...)
		}
	}
	if committed {
		s.save(true)
	}
	if !slices.Equal(got, want) {
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		s.Fatalf("from where they differ, got\n%s\nwant\n%s", brief(got), brief(want))
	}
	if got, want := s.task.Counts().Parked, len(s.model.parked)+len(s.model.delayed); got != int64(want) {
		s.Fatalf("%d events are parked, want %d", got, want)
	}
}

func brief(lines []string) string {
	return strings.ReplaceAll(strings.Join(lines[:min(len(lines), 3)], "\n"), "_____", "")
}

// finish checks that everything leaves, and leaves nothing behind in the store.
func (s *simulation) finish() {
	s.final = s.model.eventClock || s.rng.IntN(2) == 0
	if !s.final {
		s.pass(time.Hour)
		s.run(nil)
		s.pass(time.Hour)
	}
	s.run(nil)
	s.commit(true)
	if parked, spaces := s.task.Counts().Parked, s.store.Spaces(); parked > 0 || len(spaces) > 0 {
		s.Fatalf("at the end %d events are parked, and the store holds %q", parked, spaces)
	}
}

func (s *simulation) key() string {
	if s.rng.IntN(12) == 0 {
		return "null"
	}
	return strconv.Itoa(s.rng.IntN(s.keys))
}

// millis is a time a little before the wall clock, or now and then after it.
func (s *simulation) millis() int64 { return s.now.Std().UnixMilli() + 500*int64(2-s.rng.IntN(10)) }

func (s *simulation) newEvent() string {
	s.events++
	return fmt.Sprintf(`{"n":%d,"ts":%d,"k":%s,"alt":%s,"o":%s,"ip":"10.%d.0.1","items":[{"k":%s},{"k":%s}],"pad":%q}`,
		s.events, min(s.millis(), s.now.Std().UnixMilli()), s.key(), s.key(), s.key(), s.rng.IntN(s.keys), s.key(), s.key(), strings.Repeat("_____", s.rng.IntN(1<<s.rng.IntN(10))))
}

func (s *simulation) newRow() string {
	id, gone := s.rng.IntN(s.keys), ""
	if s.rng.IntN(3) == 0 {
		gone = `,"gone":true`
	}
	return fmt.Sprintf(`{"id":%d,"ts":%d,"v":%d,"group":%d,"low":%[1]d,"high":%[5]d,"net":"10.%[1]d.0.0/16"%[6]s}`,
		id, s.millis(), s.rng.IntN(1000), s.rng.IntN(s.keys), id+s.rng.IntN(2), gone)
}
