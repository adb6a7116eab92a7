package dedupe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// rule is some settings of the step, and what they mean.
type rule struct {
	settings string
	reach    int // in seconds; 0 is any distance
	grows    bool
}

// model has the events that have counted. It forgets nothing.
type model []arrival

func (m *model) passes(a arrival, by rule) bool {
	repeat := slices.ContainsFunc(*m, func(b arrival) bool {
		return a.key == b.key && (by.reach == 0 || max(a.at-b.at, b.at-a.at) < by.reach)
	})
	if !repeat || by.grows {
		*m = append(*m, a)
	}
	return !repeat
}

// Times start before 1970, and each run has one of the rules.
func TestEditsBetweenRunsLoseNoEvent(t *testing.T) {
	for name, rules := range map[string][]rule{
		"within": {
			{"within: 3s", 3, false}, {"within: 4s", 4, false}, {"within: 40s", 40, false}, {"within: 9s, ttl: 1h", 9, false},
			{"within: 1s", 1, false}, {"within: 9s, watermark: per_key", 9, false},
		},
		"session": {{"session: 9s", 9, true}, {"ttl: 9s", 9, true}, {"session: 9s, watermark: per_key", 9, true}, {"session: 1m, ttl: 9s", 9, true}},
	} {
		for seed := range uint64(6) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 1))
				r := newRig(t)
				var m model
				newest := -500
				for range 12 {
					by := rules[random.IntN(len(rules))]
					r.open("1d", by.settings)
					for range 60 {
						newest += random.IntN(4)
						a := arrival{key: random.IntN(5), at: newest - random.IntN(3)*random.IntN(40)}
						if got, want := r.send(a) == 1, m.passes(a, by); got != want {
							t.Fatalf("with %s, %+v passed: %t, want %t", by.settings, a, got, want)
						}
					}
					r.commit()
				}
			})
		}
	}
}

func TestAReachCanBeTakenAwayAndGivenBack(t *testing.T) {
	r := newRig(t)
	for _, run := range []struct {
		settings string
		a        arrival
		passes   int
	}{
		{"within: 10s", arrival{1, 0}, 1}, {"", arrival{1, 500}, 0}, {"", arrival{2, 500}, 1},
		{"within: 10s", arrival{2, 509}, 0}, {"within: 10s", arrival{1, 509}, 1},
	} {
		r.open("1d", run.settings)
		if got := r.send(run.a); got != run.passes {
			t.Errorf("with %q, %+v passed %d times", run.settings, run.a, got)
		}
		r.commit()
	}
}

func TestATTLThatIsShorterThanWithinClearsTheKey(t *testing.T) {
	r := newRig(t)
	r.open("1m", "within: 1h, ttl: 10s")
	for _, c := range []struct{ at, passes int }{{0, 1}, {9, 0}, {18, 0}, {28, 1}, {29, 0}} {
		if got := r.send(arrival{1, c.at}); got != c.passes {
			t.Errorf("the event at %d passed %d times", c.at, got)
		}
	}
	r.send(arrival{2, 200})
	if r.space().Get([]byte("1"), lastPiece) != nil {
		t.Error("the key outlasted its ttl and late_limit")
	}
}

func TestASessionThatOutlastsAnEditToAShortOneTakesFewEntries(t *testing.T) {
	r := newRig(t)
	r.open("1d", "session: 1d, watermark: per_key")
	r.send(arrival{1, 0}, arrival{1, 80_000})
	r.commit()
	r.open("1d", "session: 1s")
	if got := r.send(arrival{1, 40_000}, arrival{1, 80_001}); got != 1 {
		t.Errorf("%d events passed, want only the one after the session", got)
	}
	if entries := r.entries(state.TimerEntry); entries > 5 {
		t.Errorf("the session takes %d entries", entries)
	}
}

func TestAnEventIsWrittenOnceAndDeletedOnce(t *testing.T) {
	const events = 20_000
	for _, c := range []struct {
		settings       string
		records, bytes float64 // per event, at most
	}{{"within: 100s", 2, 55}, {"session: 100s", 2, 55}, {"ttl: 100s", 2, 55}, {"", 1.01, 30}} {
		r := newRig(t)
		r.open("100s", c.settings)
		for from := 0; from < events; from += 500 {
			var arrivals []arrival
			for n := from; n < from+500; n++ {
				arrivals = append(arrivals, arrival{key: n - n%20/19*7, at: n / 10})
			}
			r.send(arrivals...)
			r.commit()
		}
		records, bytes := float64(r.records)/events, float64(r.bytes)/events
		if records > c.records || bytes > c.bytes {
			t.Errorf("with %q, an event costs %.2f records and %.1f bytes", c.settings, records, bytes)
		}
		// What is kept is the events of the limit, the reach and one bucket.
		if kept := r.entries(state.TimerEntry) + r.entries(state.KeyedEntry); c.settings != "" && kept > 3400 {
			t.Errorf("with %q, %d entries are kept", c.settings, kept)
		}
	}
}

func TestALongerLimitDoesNotBringBackWhatWasFreed(t *testing.T) {
	r := newRig(t)
	r.open("10s", "within: 5s")
	r.send(arrival{1, 100}, arrival{2, 200})
	r.commit()
	r.open("1d", "within: 5s")
	if got := r.send(arrival{1, 105}); got != 1 {
		t.Errorf("an event that needs nothing that is gone passed %d times", got)
	}
	if _, err := r.try(arrival{1, 104}); err == nil {
		t.Error("an event was judged without the state that it needs")
	}
}

func TestOneKeyOfFormat2IsMovedInPieces(t *testing.T) {
	const spans = 5 * maxEntriesAtOnce
	r := newRig(t)
	key, earlier := []byte("1"), newTimeMap(r.space(), earlierPiece)
	text := func(at event.Time) []byte { return fmt.Appendf(nil, "%q", at.AppendRFC3339(nil)) }
	for n := range event.Time(spans) {
		earlier.set(key, n*20e9, text(n*20e9))
	}
	r.space().Set(key, earlierPiece, make([]byte, 16))
	r.space().Set(key, lastPiece, text(spans*20e9))
	r.must(r.store.Commit(false))

	// Each run stops after one piece of work.
	for runs := 0; r.entries(state.KeyedEntry) > 0; runs++ {
		before := r.entries(state.TimerEntry)
		r.open("1d", "within: 10s")
		in, err := r.step.Open(&operator.Context{Store: r.store, Space: r.space(), Horizon: event.NoTime})
		r.must(err)
		_, err = in.Advance(nil)
		r.must(err)
		r.commit()
		if moved := r.entries(state.TimerEntry) - before; moved == 0 || moved > maxEntriesAtOnce+1 {
			t.Fatalf("run %d moved %d spans at once", runs, moved)
		}
	}
	r.open("1d", "within: 10s")
	for n := range spans + 1 {
		if r.send(arrival{1, 20*n + 9}) != 0 || r.send(arrival{1, 20*n + 10}) != 1 {
			t.Fatalf("span %d is not as it was", n)
		}
	}
}

func FuzzStoredSpans(f *testing.F) {
	f.Add([]byte(`"2025-03-01T10:00:00Z/"`), int64(-1), uint32(1), uint8(40))
	f.Add([]byte("\xff\xff\xff\x7f\x01"), int64(5), uint32(0), uint8(3))
	f.Fuzz(func(t *testing.T, damaged []byte, from int64, length uint32, level uint8) {
		bucket := grid{mask: 1<<(level%gridLevels) - 1}.times(event.Time(from))
		readSpan(damaged)
		for _, s := range readBucket(nil, damaged, bucket) {
			if s.union(bucket) != bucket {
				t.Errorf("%v is outside its bucket, %v", s, bucket)
			}
		}
		s := span{event.Time(from), max(event.Time(from), min(event.Time(from).Add(time.Duration(length)), bucket.to))}
		if got, _ := readSpan(appendSpan(nil, s)); got != s {
			t.Errorf("%v came back as %v", s, got)
		}
		if got := readBucket(nil, appendBucket(nil, []span{s}, bucket.from), bucket); !slices.Equal(got, []span{s}) {
			t.Errorf("%v came back from a bucket as %v", s, got)
		}
	})
}

func TestAKeyIsShownAlikeHoweverItIsStored(t *testing.T) {
	const want = `{"seen":"1970-01-01T01:00:00Z","earlier":{"18000000000":"1970-01-01T00:00:00Z/1970-01-01T00:00:18Z","300000000000":"1970-01-01T00:05:00Z"}}`
	for _, settings := range []string{"session: 10s", "session: 10s, watermark: per_key"} {
		r := newRig(t)
		r.open("1d", settings)
		r.send(arrival{1, 0}, arrival{1, 18}, arrival{1, 9}, arrival{2, 100}, arrival{1, 300}, arrival{1, 3600})
		describer, _ := r.task.Describer(0)
		if got := describer.Describe([]byte("1")); string(got) != want {
			t.Errorf("with %s, got %s", settings, got)
		}
	}
}
