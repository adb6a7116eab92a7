//go:build services && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

// One pipeline writes to every kind of destination, and is killed over and over.

const (
	deliveryKills = 50
	accounts      = 40
)

// entry is an event of these tests. The last of an account stands, unless it closes that.
type entry struct {
	N       int    `json:"n"`
	Account int    `json:"account"`
	Part    string `json:"part"`
	Note    string `json:"note"` // "bad" in one that some outputs refuse
	Closes  bool   `json:"closes"`
}

// target is an output under test.
type target struct {
	name     string
	settings string // the inside of the output
	// rows returns the N of each event that the destination has.
	rows func() []int
	// keyed says that it has the last event of each account, and settings has delete_when: closes.
	keyed bool
	// refuses says that it takes no event whose note is "bad".
	refuses bool
}

// deliveryTargets each make some targets, for a pipeline on one of the runners.
var deliveryTargets = []func(s *site, onKafka bool) []target{
	redisTargets,
	sqlTargets,
	fileTargets,
}

func numbersOf(s *site, events []json.RawMessage) (numbers []int) {
	for _, text := range events {
		var e entry
		s.check(json.Unmarshal(text, &e))
		numbers = append(numbers, e.N)
	}
	return numbers
}

// ordeal is such a pipeline, and what it has been sent.
type ordeal struct {
	*site
	random  *rand.Rand
	hook    *hook // shows that the pipeline has come as far as a delivery
	errors  *hook
	targets []target
	sent    []entry
}

func newOrdeal(s *site, head string, onKafka bool) *ordeal {
	o := &ordeal{site: s, random: rand.New(rand.NewPCG(*seed, 2)), hook: newHook(s), errors: newHook(s)}
	o.targets = []target{{
		name:     "hook",
		settings: fmt.Sprintf("http: {url: %q, batch: 20, concurrency: 2}", o.hook.URL),
		rows:     func() []int { return numbersOf(s, o.hook.events()) },
		refuses:  true,
	}}
	for _, more := range deliveryTargets {
		o.targets = append(o.targets, more(s, onKafka)...)
	}
	copies := lines(len(o.targets)-1, func(i int) string { return "  - copy: " + o.targets[i+1].name + "\n" })
	outputs := lines(len(o.targets), func(i int) string { return fmt.Sprintf("  %s: {%s}\n", o.targets[i].name, o.targets[i].settings) })
	text := fmt.Sprintf("%scommit_interval: 20ms\non_error: errors\nsteps:\n%soutputs:\n  errors: {http: {url: %q}}\n%s", head, copies, o.errors.URL, outputs)
	s.write("pipeline.yaml", text)
	return o
}

// next makes a few events.
func (o *ordeal) next() []entry {
	first := len(o.sent)
	for range 1 + o.random.IntN(12) {
		e := entry{N: len(o.sent), Account: o.random.IntN(accounts), Part: fmt.Sprint("p", o.random.IntN(3)), Note: "good"}
		switch o.random.IntN(40) {
		case 0:
			e.Note = "bad"
		case 1, 2, 3:
			e.Closes = true
		}
		o.sent = append(o.sent, e)
	}
	return o.sent[first:]
}

func (e entry) line() string {
	text, _ := json.Marshal(e) // plain data always encodes
	return string(text) + "\n"
}

// liveAWhile sends events until a run has delivered some, or now and then only while it starts.
func (o *ordeal) liveAWhile(run *site, send func([]entry)) {
	if o.random.IntN(5) > 0 {
		send(o.next())
		before := len(o.hook.events())
		send(o.next())
		run.Await("a delivery", func() bool {
			if o.random.IntN(10) == 0 {
				send(o.next())
			}
			return len(o.hook.events()) > before
		})
	}
	for range o.random.IntN(8) {
		send(o.next())
		time.Sleep(5 * time.Millisecond) // only moves the moment of the kill
	}
}

// wanted returns the rows that a target should have, and the events that it should have refused.
func (o *ordeal) wanted(to target) (rows, refused []int) {
	last := map[int]int{}
	for _, e := range o.sent {
		switch {
		case to.refuses && e.Note == "bad":
			refused = append(refused, e.N)
		case !to.keyed:
			rows = append(rows, e.N)
		case e.Closes:
			delete(last, e.Account)
		default:
			last[e.Account] = e.N
		}
	}
	return append(rows, slices.Sorted(maps.Values(last))...), refused
}

func (o *ordeal) verify() {
	refusedBy := map[string][]json.RawMessage{}
	for _, text := range o.errors.events() {
		var report struct{ Source, Raw string }
		o.check(json.Unmarshal(text, &report))
		refusedBy[report.Source] = append(refusedBy[report.Source], json.RawMessage(report.Raw))
	}
	for _, to := range o.targets {
		rows, refused := o.wanted(to)
		o.compare(to.name+" has", to.rows(), rows)
		o.compare(to.name+" refused", numbersOf(o.site, refusedBy[to.name]), refused)
	}
}

func (o *ordeal) compare(what string, got, want []int) {
	slices.Sort(got)
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if !slices.Equal(got, want) {
		o.t.Errorf("%s %d events, and should have %d; they differ from %v and %v on", what, len(got), len(want),
			got[same:min(same+5, len(got))], want[same:min(same+5, len(want))])
	}
}

func TestKillsLeaveExactlyTheRightRowsLocally(t *testing.T) {
	o := newOrdeal(newSite(t), "inputs: {events: {file: events.jsonl, follow: true}}\n", false)
	send := func(entries []entry) {
		o.append("events.jsonl", lines(len(entries), func(i int) string { return entries[i].line() }))
	}
	send(o.next())
	for range deliveryKills {
		o.liveAWhile(o.start(), send)
		o.Kill()
	}
	o.start("--until-end").Exit(0)
	o.verify()
}

func TestKillsAndAZombieLeaveExactlyTheRightRowsOnKafka(t *testing.T) {
	s := newKafkaSite(t)
	s.create(2, "events")
	o := newOrdeal(s.site, fmt.Sprintf("name: %s\nkafka: {brokers: %q, session_timeout: 6s}\ninputs: {events: {topic: %[1]s.events}}\n",
		s.group, strings.Join(s.Brokers, ",")), true)
	producer := s.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	send := func(entries []entry) {
		for _, e := range entries {
			record := testkit.Record(int32(e.Account%2), "", e.line())
			record.Topic = s.topic("events")
			producer.Produce(t.Context(), record, nil)
		}
		s.check(producer.Flush(t.Context()))
	}
	start := func(state string, flags ...string) *site {
		return (&site{t: t, dir: s.dir}).start(append(flags, "--state", state)...)
	}
	for range deliveryKills {
		run := start("first")
		o.liveAWhile(run, send)
		run.Kill()
	}

	zombie := start("first")
	zombie.AwaitLog("is running")
	o.liveAWhile(zombie, send)
	zombie.Signal(syscall.SIGSTOP)
	successor := start("second")
	successor.AwaitLog("is running")
	o.liveAWhile(successor, send)
	zombie.Signal(syscall.SIGCONT)
	for range 5 {
		o.liveAWhile(successor, send)
	}
	zombie.Kill()
	successor.Stop()
	start("first", "--until-end").Exit(0)
	o.verify()
}
