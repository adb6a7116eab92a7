package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

var (
	wantedFaults = flag.Int("faults", 500, "run seeds until there have been this many faults")
	onlySeed     = flag.Uint64("seed", 0, "replay one run")
)

// scenario is a pipeline, what it is sent, and what its outputs must end up with, in any order.
type scenario struct {
	pipeline string
	arrivals []arrival
	want     map[string][]string
	// identity has the fields that the revisions of a result share. Without it, there may be none.
	identity []string
	// corrected are the outputs whose results are orders that may be corrected.
	corrected []string
}

var scenarios = []func(*rand.Rand) scenario{
	payments, tumbling, sliding, sessions, payments, windowsOfWindows,
	repeats, orderedFeatures, pairs, filteredWindows, heldReadings, windowsInGo,
	corrections, windowsOfCorrections,
}

// arrival is an event or a row, and the wall time at which it is written.
type arrival struct {
	at    event.Time
	isRow bool
	to    int // the number of the input, or of the table
	key   int // picks an event's partition
	value string
}

func (s *scenario) expect(output, format string, args ...any) {
	s.want[output] = append(s.want[output], fmt.Sprintf(format, args...))
}

func TestFaultsLoseAndDoubleNothing(t *testing.T) {
	if *onlySeed != 0 {
		t.Log(strings.Join(simulate(t, *onlySeed).transcript, "\n"))
		return
	}
	maxSeed := uint64(*wantedFaults + len(scenarios)) // in case -run leaves most of them out
	counts := map[string]int{}
	seed, total := uint64(0), 0
	wantsMore := func() bool { return total < *wantedFaults || seed < uint64(len(scenarios)) }
	for wantsMore() && seed < maxSeed && !t.Failed() {
		seed++
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			for fault, count := range simulate(t, seed).counts {
				counts[fault] += count
				total += count
			}
		})
	}
	t.Logf("%d faults in %d runs: %v", total, seed, counts)
}

func TestASeedReplaysItsRun(t *testing.T) {
	first, second := simulate(t, 7), simulate(t, 7)
	if len(first.counts) == 0 || !slices.Equal(first.transcript, second.transcript) {
		t.Errorf("one run was\n%s\nand the other\n%s", strings.Join(first.transcript, "\n"), strings.Join(second.transcript, "\n"))
	}
}

func simulate(t *testing.T, seed uint64) faults {
	random := rand.New(rand.NewPCG(seed, 0))
	s := scenarios[seed%uint64(len(scenarios))](random)
	c := newCluster(t, random, s.pipeline)
	defer func() {
		if t.Failed() && *onlySeed != 0 {
			t.Log(strings.Join(c.transcript, "\n"))
		} else if t.Failed() {
			t.Logf("-seed %d replays this run, with %+v, of%s", seed, c.layout, s.pipeline)
		}
	}()
	c.faultOdds = 80 << random.IntN(4)
	c.feed(s.arrivals)
	c.drain(s)
	if difference := c.compare(s); difference != "" {
		t.Error(difference)
	}
	return c.faults
}

// run takes so many steps for each task, and moves the clock on between them.
func (c *cluster) run(steps int, by time.Duration) {
	steps *= len(slices.Concat(c.stages...))
	for range steps {
		c.now = c.now.Add(by / time.Duration(steps))
		c.strike()
		c.step()
		c.tend()
		c.closeAbandoned()
	}
}

// feed writes each arrival when it is due. In some runs, many are a backlog at the start.
func (c *cluster) feed(arrivals []arrival) {
	slices.SortStableFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	if c.random.IntN(3) == 0 {
		c.now = pick(c.random, arrivals).at
	}
	for _, a := range arrivals {
		for c.now < a.at {
			c.run(1, 100*time.Millisecond)
		}
		if a.isRow {
			c.putRow(a.to, []byte(a.value))
		} else {
			c.inputs[a.to][a.key%c.partitions].append([]byte(a.value))
		}
	}
}

// drain lets all deadlines pass. Once the faults have stopped, the cluster must
// finish in a bounded time, and then stay as it is.
func (c *cluster) drain(s scenario) {
	const maxRounds = 50
	c.run(100, time.Minute)
	odds := c.faultOdds
	c.faultOdds = 0
	c.run(3000/c.fetchRecords+500, 2*time.Minute)
	c.faultOdds = odds
	c.run(300, 20*time.Hour)
	c.faultOdds = 0
	for round := 0; round < maxRounds && c.compare(s) != ""; round++ {
		c.run(5, 10*time.Hour)
		c.run(100, time.Second)
	}
	for _, i := range c.instances {
		c.crash(i)
	}
	c.run(100, time.Hour)
}
