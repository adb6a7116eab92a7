package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/run/kafka/topology"
)

// draft is a pipeline of three stages, and two steps that count how often an event has been through them.
type draft struct {
	stage, revision [2]int // of each of those steps
}

func (d draft) pipeline() string {
	var text strings.Builder
	text.WriteString("inputs: {in: {topic: in, time: ts}}\noutputs: {out: {topic: out}}\nsteps:\n")
	for stage, first := range []string{"filter: id >= 0", "dedupe: {key: id, within: 1h}", "dedupe: {key: twin, within: 1h}"} {
		fmt.Fprintf(&text, "  - %s\n", first)
		for step, field := range []string{"a", "b"} {
			if d.stage[step] == stage {
				fmt.Fprintf(&text, "  - set: {%s: %[1]s + %d - %d}\n", field, d.revision[step]+1, d.revision[step])
			}
		}
	}
	return text.String()
}

// edited rewrites some of the steps, and may move one.
func (d draft) edited(random *rand.Rand) draft {
	for step := range d.revision {
		d.revision[step] += random.IntN(2)
	}
	if random.IntN(2) == 0 {
		d.stage[random.IntN(len(d.stage))] = random.IntN(3)
	}
	return d
}

// rollOut restarts the instances one by one, while events come.
func (c *cluster) rollOut(v *version, meanwhile func()) {
	for _, i := range c.instances {
		c.crash(i)
		i.version = v
		meanwhile()
	}
}

// replace is what the refusal of an edit tells its user to do.
func (c *cluster) replace(v *version, sent scenario) {
	odds := c.faultOdds
	c.faultOdds = 0
	for round := 0; round < 500 && c.compare(sent) != ""; round++ {
		c.run(20, 2*time.Second)
	}
	c.rollOut(v, func() {})
	c.faultOdds = odds
}

// simulateEdits returns how the output differs from each step's being passed once, and how many edits rolled.
func simulateEdits(t *testing.T, seed uint64, heedConflicts bool) (difference string, rolled int) {
	random := rand.New(rand.NewPCG(seed, 0))
	var d draft
	c := newCluster(t, random, d.pipeline())
	if c.local {
		return "", 0
	}
	c.faultOdds = 320
	sent := scenario{want: map[string][]string{"out": nil}}
	send := func() {
		for range 15 {
			c.run(1, 100*time.Millisecond)
			id := len(sent.want["out"])
			fields := fmt.Sprintf(`"id":%d,"twin":%d,"ts":%q`, id, -id, c.now.AppendRFC3339(nil))
			c.inputs[0][id%c.partitions].append([]byte("{" + fields + `,"a":0,"b":0}`))
			sent.expect("out", `{%s,"a":1,"b":1}`, fields)
		}
	}
	live := []topology.Topology{c.plan.Topology()}
	for range 4 {
		send()
		d = d.edited(random)
		v := c.newVersion(d.pipeline())
		next := v.plan.Topology()
		if heedConflicts && slices.ContainsFunc(live, func(earlier topology.Topology) bool { return topology.Compare(earlier, next) != nil }) {
			c.replace(v, sent)
			live = nil
		} else {
			c.rollOut(v, send)
			rolled++
		}
		live = append(live, next)
	}
	c.replace(c.instances[0].version, sent)
	return c.compare(sent), rolled
}

func TestAnEditThatMayRollPassesEachStepOnce(t *testing.T) {
	total := 0
	for seed := range uint64(max(*wantedFaults/50, 10)) {
		difference, rolled := simulateEdits(t, seed, true)
		if difference != "" {
			t.Errorf("seed %d: %s", seed, difference)
		}
		total += rolled
	}
	if total == 0 {
		t.Error("every edit was refused")
	}
}

func TestTheEditsThatAreRefusedWouldDoHarm(t *testing.T) {
	for seed := range uint64(10) {
		if difference, _ := simulateEdits(t, seed, false); difference != "" {
			return
		}
	}
	t.Error("no event passed a step twice or missed it")
}
