package process_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

var seeds = flag.Uint64("seeds", 3, "how many histories each model is compared on")

func eachSeed(t *testing.T, subjects []subject, run func(*testing.T, subject, *rand.Rand)) {
	for number, s := range subjects {
		for seed := range *seeds {
			s.perKey = seed%3 == 2
			t.Run(fmt.Sprintf("%s/%d", s.name, seed), func(t *testing.T) { run(t, s, rand.New(rand.NewPCG(seed, uint64(number)))) })
		}
	}
}

// feed sends a history, with crashes.
func feed(t *testing.T, s subject, random *rand.Rand, history []arrival, options garnishtest.Options) *garnishtest.Tester {
	options.Steps = goSteps
	tester := garnishtest.Parse(t, s.pipeline(func(string) string { return "" }), options)
	for _, a := range history {
		tester.SendMessages(a.input, a.partition()%options.Partitions, garnishtest.Message{Value: a.json()})
		if random.IntN(50) == 0 {
			tester.Crash()
		}
		if s.defaults && random.IntN(40) == 0 {
			tester.Advance(10 * time.Minute)
		}
	}
	return tester
}

var builtIn = []subject{
	dedupeOf(20, 0, 0), dedupeOf(0, 15, 0), dedupeOf(0, 0, 15),
	pairOf("inner", "within", 8), pairOf("full", "within", 8), pairOf("left", "tumble", 20), pairOf("full", "ttl", 15),
}

func TestDisorderPausesAndWrongClocksChangeNoFinalAnswer(t *testing.T) {
	eachSeed(t, builtIn, func(t *testing.T, s subject, random *rand.Rand) {
		s.defaults = true
		history := drawHistory(random, 150, 60, s.inputs)
		history[40].at += 3600
		history[90].at += 100 * 365 * 24 * 3600 // ahead of the wall clock too
		tester := feed(t, s, random, history, garnishtest.Options{Partitions: 1, Tasks: 2})
		for _, input := range s.inputs {
			tester.Send(input, closing)
		}
		for range 3 { // under per_key, each is long enough to count as silence
			tester.Advance(25 * time.Hour)
		}
		for key := range keys {
			if state := tester.State("subject", fmt.Sprint(key)); state != "" && key != history[90].key {
				t.Errorf("key %d still has %s", key, state)
			}
		}
		tester.End()
		compare(t, tester.Output("out"), s.model(history), append(s.ignored, "late")...)
	})
}

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	for _, s := range builtIn {
		tester := garnishtest.Parse(t, s.pipeline(func(string) string { return "" }), garnishtest.Options{Steps: goSteps})
		for _, input := range s.inputs {
			tester.Send(input, closing)
		}
		tester.Send("a", arrival{id: 1, key: 1, at: epoch, input: "a"}.json())
		tester.End()
		if bad := tester.Output("bad"); len(bad) != 1 || !strings.Contains(bad[0], "late_limit") || len(tester.Output("out")) > 0 {
			t.Errorf("%s: the bad events are %s", s.name, bad)
		}
	}
}

// unordered are the subjects whose output does not depend on how partitions interleave.
var unordered = []subject{dedupeOf(3, 0, 0), dedupeOf(0, 8, 0), pairOf("full", "within", 8), pairOf("left", "tumble", 20), sequencing, sorting}

func TestManyTasksEqualTheModelsAndFreeTheirState(t *testing.T) {
	eachSeed(t, unordered, func(t *testing.T, s subject, random *rand.Rand) {
		history := drawHistory(random, 150, lateness, s.inputs)
		tester := feed(t, s, random, history, garnishtest.Options{Partitions: partitions, Tasks: 3})
		ignored := slices.Clone(s.ignored)
		if s.perKey {
			ignored = append(ignored, "late") // a slow key's results may be, for a step that shares its watermark
			tester.End()
		} else {
			for _, input := range s.inputs {
				tester.Send(input, slices.Repeat([]string{closing}, partitions)...)
			}
		}
		compare(t, tester.Output("out"), s.model(history), ignored...)
		for key := range keys {
			if state := tester.State("subject", fmt.Sprint(key)); state != "" && !s.perKey {
				t.Errorf("key %d still has %s", key, state)
			}
		}
	})
}
